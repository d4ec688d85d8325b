package chain

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"
)

const (
	historyTimeout = 2 * time.Second
	// eventsAtEachEnd is how many of the oldest, and how many of the newest, events of a kind are followed up.
	eventsAtEachEnd = 3
)

// PastTransactions returns some of the transactions, up to a block, in which a token logged an approval or a transfer of a holder's.
// It takes the first and the last few of each kind. With an error, it returns those that it could find:
// many endpoints search only a short range, or index only their newer transactions.
func (c *Client) PastTransactions(ctx context.Context, upTo *Header, holder, token common.Address) ([]Transaction, error) {
	ctx, cancel := context.WithTimeout(ctx, historyTimeout)
	defer cancel()
	logsByKind, searchErr := c.holderLogs(ctx, upTo, holder, token)
	txs, fetchErr := c.transactionsByHash(ctx, hashesAtEachEnd(logsByKind))
	return txs, errors.Join(searchErr, fetchErr)
}

// holderLogs returns a token's events about a holder in three lists: its approvals, what it sent, and what it received.
func (c *Client) holderLogs(ctx context.Context, upTo *Header, holder, token common.Address) ([][]MinedLog, error) {
	holderTopic := []common.Hash{common.BytesToHash(holder[:])}
	approved := [][]common.Hash{{ApprovalTopic, ApprovalForAllTopic}, holderTopic}
	sent := [][]common.Hash{{TransferTopic}, holderTopic}
	received := [][]common.Hash{{TransferTopic}, nil, holderTopic}
	kinds := [][][]common.Hash{approved, sent, received}

	logsByKind := make([][]MinedLog, len(kinds))
	var calls []*Call
	for i, topics := range kinds {
		filter := LogFilter{Addresses: []common.Address{token}, Topics: topics}
		calls = append(calls, filter.Call(0, upTo, &logsByKind[i]))
	}
	err := c.Try(ctx, calls...)
	return logsByKind, err
}

// hashesAtEachEnd returns the transactions of the first and last events in each list. It passes over events with an amount of zero.
func hashesAtEachEnd(logsByKind [][]MinedLog) []common.Hash {
	var hashes []common.Hash
	for _, logs := range logsByKind {
		logs = slices.DeleteFunc(logs, func(log MinedLog) bool { return log.Amount().Sign() == 0 })
		for i, log := range logs {
			isAtAnEnd := i < eventsAtEachEnd || i >= len(logs)-eventsAtEachEnd
			if isAtAnEnd && !slices.Contains(hashes, log.TxHash) {
				hashes = append(hashes, log.TxHash)
			}
		}
	}
	return hashes
}

// transactionsByHash tries once, and leaves out the transactions that no endpoint gave.
func (c *Client) transactionsByHash(ctx context.Context, hashes []common.Hash) ([]Transaction, error) {
	txs := make([]Transaction, len(hashes))
	var calls []*Call
	for i, hash := range hashes {
		calls = append(calls, &Call{Method: "eth_getTransactionByHash", Params: []any{hash}, Result: &txs[i]})
	}
	err := c.Try(ctx, calls...)
	isMissing := func(tx Transaction) bool { return tx.Hash == common.Hash{} }
	return slices.DeleteFunc(txs, isMissing), err
}

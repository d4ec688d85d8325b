package chain

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"
)

// PastDealings returns some of the transactions, up to a block, in which a token logged an approval or a transfer of a holder's.
// It takes the first and the last of each kind. With an error, it returns those that it could find:
// many endpoints search only a short range, or index only their newer transactions.
func (c *Client) PastDealings(ctx context.Context, upTo *Header, holder, token common.Address) ([]Transaction, error) {
	const atEachEnd, patience = 3, 2 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	named := []common.Hash{common.BytesToHash(holder[:])}
	kinds := [][][]common.Hash{{{ApprovalTopic, ApprovalForAllTopic}, named}, {{TransferTopic}, named}, {{TransferTopic}, nil, named}}
	found := make([][]MinedLog, len(kinds))
	var calls []*Call
	for i, topics := range kinds {
		calls = append(calls, LogFilter{Addresses: []common.Address{token}, Topics: topics}.Call(0, upTo, &found[i]))
	}
	searchErr := c.Try(ctx, calls...)

	var hashes []common.Hash
	for _, logs := range found {
		logs = slices.DeleteFunc(logs, func(log MinedLog) bool { return log.Amount().Sign() == 0 })
		for i, log := range logs {
			isAtAnEnd := i < atEachEnd || i >= len(logs)-atEachEnd
			if isAtAnEnd && !slices.Contains(hashes, log.TxHash) {
				hashes = append(hashes, log.TxHash)
			}
		}
	}
	txs := make([]Transaction, len(hashes))
	calls = nil
	for i, hash := range hashes {
		calls = append(calls, &Call{Method: "eth_getTransactionByHash", Params: []any{hash}, Result: &txs[i]})
	}
	fetchErr := c.Try(ctx, calls...)
	return slices.DeleteFunc(txs, func(tx Transaction) bool { return tx.Hash == common.Hash{} }), errors.Join(searchErr, fetchErr)
}

package chain

import (
	"context"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"
)

// PastDealings returns some of the transactions, up to a block, in which a token logged an approval or a transfer of a holder's.
// It takes the first and the last of each kind. Many endpoints search only a short range, and then it returns none.
func (c *Client) PastDealings(ctx context.Context, upTo *Header, holder, token common.Address) []Transaction {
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
	_ = c.Try(ctx, calls...) // A kind that is refused has no logs.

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
	_ = c.Try(ctx, calls...) // A node may index only its newer transactions.
	return slices.DeleteFunc(txs, func(tx Transaction) bool { return tx.Hash == common.Hash{} })
}

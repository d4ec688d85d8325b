package chain

import (
	"context"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/clearwatch/clearwatch/verdict"
)

// LookUp asks once how far a transaction has got. If the node does not know it, its state is unseen, and the transaction is nil.
func (c *Client) LookUp(ctx context.Context, hash common.Hash) (verdict.Progress, *Transaction, error) {
	var (
		tx      *Transaction
		receipt *struct {
			BlockHash   common.Hash    `json:"blockHash"`
			BlockNumber hexutil.Uint64 `json:"blockNumber"`
			Status      hexutil.Uint64 `json:"status"`
		}
	)
	txCall := &Call{Method: "eth_getTransactionByHash", Params: []any{hash}, Result: &tx, isVerbatim: true}
	receiptCall := &Call{Method: "eth_getTransactionReceipt", Params: []any{hash}, Result: &receipt, isVerbatim: true}
	err := c.Try(ctx, txCall, receiptCall)
	if err == nil && receiptCall.Failed != nil {
		err = receiptCall.Failed
	}
	progress := verdict.Progress{State: verdict.Unseen, TxHash: &hash}
	switch {
	case receipt != nil:
		progress.State = verdict.Mined
		progress.Block = &verdict.BlockRef{Number: uint64(receipt.BlockNumber), Hash: receipt.BlockHash}
		progress.Failed = receipt.Status == 0
	case tx != nil:
		progress.State = verdict.Pending
	}
	return progress, tx, err
}

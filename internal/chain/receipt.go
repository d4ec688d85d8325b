package chain

import (
	"context"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/clearwatch/clearwatch/verdict"
)

// Receipt is the part of a receipt that clearwatch uses.
type Receipt struct {
	BlockHash common.Hash    `json:"blockHash"`
	Status    hexutil.Uint64 `json:"status"` // 1 for success
	GasUsed   hexutil.Uint64 `json:"gasUsed"`
	GasPrice  *hexutil.Big   `json:"effectiveGasPrice"`
	L1Fee     *hexutil.Big   `json:"l1Fee,omitempty"` // on the OP Stack
	BlobGas   hexutil.Uint64 `json:"blobGasUsed,omitzero"`
	BlobPrice *hexutil.Big   `json:"blobGasPrice,omitempty"`
	Logs      []Log          `json:"logs"`
}

// Fee returns the price of a unit of gas, the fee for L1, and what the transaction cost in all.
func (r Receipt) Fee() (price, l1, total verdict.Amount) {
	price = amountOrZero(r.GasPrice)
	l1 = amountOrZero(r.L1Fee)
	gasFee := verdict.AmountOf(uint64(r.GasUsed)).Times(price)
	blobFee := verdict.AmountOf(uint64(r.BlobGas)).Times(amountOrZero(r.BlobPrice))
	return price, l1, gasFee.Plus(l1).Plus(blobFee)
}

// amountOrZero converts a number that a node may have left out.
func amountOrZero(number *hexutil.Big) verdict.Amount {
	if number == nil {
		return verdict.AmountOf(0)
	}
	return verdict.NewAmount(number.ToInt())
}

// MinedTx is a transaction, and what came of it.
type MinedTx struct {
	Transaction Transaction
	Receipt     Receipt
}

// Receipt reads the receipt of a transaction that is mined.
func (c *Client) Receipt(ctx context.Context, hash common.Hash) (*Receipt, error) {
	var receipt Receipt
	err := c.Batch(ctx, &Call{Method: "eth_getTransactionReceipt", Params: []any{hash}, Result: &receipt})
	return &receipt, err
}

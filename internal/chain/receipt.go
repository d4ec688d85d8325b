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

	// These give the operator fee of an OP Stack chain that charges one.
	OperatorScalar   *hexutil.Big `json:"operatorFeeScalar,omitempty"`
	OperatorConstant *hexutil.Big `json:"operatorFeeConstant,omitempty"`
	// FootprintScalar is there from the Jovian fork on, which changed the unit of OperatorScalar.
	FootprintScalar *hexutil.Big `json:"daFootprintGasScalar,omitempty"`
}

// Fee returns the price of a unit of gas, what a rollup charged beside gas, and what the transaction cost in all.
func (r Receipt) Fee() (price, rollup, total verdict.Amount) {
	price = amountOrZero(r.GasPrice)
	rollup = amountOrZero(r.L1Fee).Plus(r.operatorFee())
	gasFee := verdict.AmountOf(uint64(r.GasUsed)).Times(price)
	blobFee := verdict.AmountOf(uint64(r.BlobGas)).Times(amountOrZero(r.BlobPrice))
	return price, rollup, gasFee.Plus(rollup).Plus(blobFee)
}

// operatorFee is a constant plus a price for gas. That price is in millionths of a wei before Jovian, and in hundreds of wei since.
func (r Receipt) operatorFee() verdict.Amount {
	scaled := verdict.AmountOf(uint64(r.GasUsed)).Times(amountOrZero(r.OperatorScalar))
	forGas := scaled.Share(1, 1_000_000)
	if r.FootprintScalar != nil {
		forGas = scaled.Share(100, 1)
	}
	return forGas.Plus(amountOrZero(r.OperatorConstant))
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

package chain

import (
	"cmp"
	"context"
	"slices"
	"time"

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
	amount := func(n *hexutil.Big) verdict.Amount { return verdict.NewAmount(cmp.Or(n, new(hexutil.Big)).ToInt()) }
	price, l1 = amount(r.GasPrice), amount(r.L1Fee)
	blobs := verdict.AmountOf(uint64(r.BlobGas)).Times(amount(r.BlobPrice))
	return price, l1, verdict.AmountOf(uint64(r.GasUsed)).Times(price).Plus(l1).Plus(blobs)
}

// Log is an event.
type Log struct {
	Address common.Address `json:"address"`
	Topics  []common.Hash  `json:"topics"`
	Data    hexutil.Bytes  `json:"data"`
}

// MinedTx is a transaction, and what came of it.
type MinedTx struct {
	Transaction Transaction
	Receipt     Receipt
}

// Receipt reads the receipt of a transaction that is mined.
func (c *Client) Receipt(ctx context.Context, hash common.Hash) (*Receipt, error) {
	var receipt Receipt
	return &receipt, c.Batch(ctx, &Call{Method: "eth_getTransactionReceipt", Params: []any{hash}, Result: &receipt})
}

// First returns an event's first argument, which one version of a contract indexes and another does not.
func (l Log) First() common.Hash {
	if len(l.Topics) > 1 {
		return l.Topics[1]
	}
	return common.Hash(common.RightPadBytes(l.Data, common.HashLength))
}

// Names reports whether an address emits the event, or is among its indexed arguments.
func (l Log) Names(address common.Address) bool {
	return l.Address == address || slices.Contains(l.Topics, common.BytesToHash(address[:]))
}

// CoinChange returns how a block changed an address's balance. A change below
// least is read a second time, and neither is cached: while anvil mines a block,
// it can give that block's balance for the one before.
func (c *Client) CoinChange(ctx context.Context, address common.Address, block Header, least verdict.Amount) (change verdict.Amount, err error) {
	for _, pause := range []time.Duration{0, 100 * time.Millisecond} {
		time.Sleep(pause)
		var before, after hexutil.Big
		err = c.Batch(ctx,
			&Call{Method: "eth_getBalance", Params: []any{address, BlockParam{block.ParentHash}}, Result: &before},
			&Call{Method: "eth_getBalance", Params: []any{address, BlockParam{block.Hash}}, Result: &after})
		if change = verdict.NewAmount(after.ToInt()).Minus(verdict.NewAmount(before.ToInt())); err != nil || change.Cmp(least) >= 0 {
			break
		}
	}
	return change, err
}

package chain

import (
	"context"
	"errors"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	json "github.com/go-json-experiment/json/v1"
)

// tracedTx is a tracer's result for one transaction of a block.
type tracedTx[T any] struct {
	TxHash common.Hash
	Result *T
}

// traceBlocks tries once, since many nodes offer no traces, or none of old blocks. The blocks must lead to anchor.
func traceBlocks[T any](ctx context.Context, c *Client, anchor *Header, numbers []uint64, tracer json.RawMessage) ([][]tracedTx[T], error) {
	var found Header
	calls := []*Call{HeaderCall(uint64(anchor.Number), &found)}
	traces := make([][]tracedTx[T], len(numbers))
	for i, number := range numbers {
		calls = append(calls, &Call{
			Method:   "debug_traceBlockByNumber",
			Params:   []any{hexutil.Uint64(number), tracer},
			Result:   &traces[i],
			Optional: true,
		})
	}
	if err := c.Try(ctx, calls...); err != nil {
		return nil, err
	}
	if found.Hash != anchor.Hash {
		return nil, ErrReorged
	}
	hasNoResult := func(tx tracedTx[T]) bool { return tx.Result == nil }
	if slices.ContainsFunc(slices.Concat(traces...), hasNoResult) {
		return nil, errors.New("the node could not trace a transaction")
	}
	return traces, nil
}

// TracedPayments returns what some accounts paid of the coin in each of the blocks, which lead to anchor.
func (c *Client) TracedPayments(ctx context.Context, anchor *Header, numbers []uint64, payers []common.Address) ([][]CoinPayment, error) {
	tracer := json.RawMessage(`{"tracer":"callTracer"}`)
	traces, err := traceBlocks[callFrame](ctx, c, anchor, numbers, tracer)
	payments := make([][]CoinPayment, len(traces))
	for i, block := range traces {
		for _, tx := range block {
			payments[i] = tx.Result.appendPayments(payments[i], tx.TxHash, payers)
		}
	}
	return payments, err
}

// callFrame is what a payment needs of a frame of geth's callTracer.
type callFrame struct {
	Type  string
	From  common.Address
	To    common.Address
	Value *hexutil.Big
	Error string
	Calls []callFrame
}

// appendPayments adds what the payers paid in this frame and in those inside it.
func (f callFrame) appendPayments(payments []CoinPayment, txHash common.Hash, payers []common.Address) []CoinPayment {
	// All that a failed frame did was undone.
	if f.Error != "" {
		return payments
	}
	if f.movesCoin() && slices.Contains(payers, f.From) {
		payments = append(payments, CoinPayment{TxHash: txHash, From: f.From, To: f.To, Amount: amountOrZero(f.Value)})
	}
	for _, inner := range f.Calls {
		payments = inner.appendPayments(payments, txHash, payers)
	}
	return payments
}

func (f callFrame) movesCoin() bool {
	// A call that borrows another's code shows its caller's value, and moves nothing.
	if f.Type == "DELEGATECALL" || f.Type == "CALLCODE" {
		return false
	}
	return f.Value != nil && f.Value.ToInt().Sign() > 0
}

// TracedBalanceDecreases is like TracedPayments, but goes by how far each transaction lowers a balance, and so knows no recipients.
// Anyone can make a trace of calls too large to read, but not this trace, which has no calldata.
func (c *Client) TracedBalanceDecreases(
	ctx context.Context, anchor *Header, numbers []uint64, payers []common.Address,
) ([][]CoinPayment, error) {
	tracer := json.RawMessage(`{"tracer":"prestateTracer","tracerConfig":{"diffMode":true,"disableCode":true,"disableStorage":true}}`)
	traces, err := traceBlocks[balanceDiff](ctx, c, anchor, numbers, tracer)
	payments := make([][]CoinPayment, len(traces))
	for i, block := range traces {
		for _, tx := range block {
			payments[i] = tx.Result.appendDecreases(payments[i], tx.TxHash, payers)
		}
	}
	return payments, err
}

// balanceDiff is what a transaction changed. An account whose balance it left alone has none in Post.
type balanceDiff struct {
	Pre, Post map[common.Address]struct{ Balance *hexutil.Big }
}

// appendDecreases adds a payment for each payer whose balance went down.
func (d balanceDiff) appendDecreases(payments []CoinPayment, txHash common.Hash, payers []common.Address) []CoinPayment {
	for _, payer := range payers {
		before := d.Pre[payer].Balance
		after := d.Post[payer].Balance
		if before == nil || after == nil {
			continue
		}
		decrease := amountOrZero(before).Minus(amountOrZero(after))
		if decrease.Sign() > 0 {
			payments = append(payments, CoinPayment{TxHash: txHash, From: payer, Amount: decrease, IsFall: true})
		}
	}
	return payments
}

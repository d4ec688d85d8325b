package chain

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/params"

	"github.com/clearwatch/clearwatch/verdict"
)

// CoinPayment is a movement of the coin in a mined transaction.
type CoinPayment struct {
	TxHash   common.Hash
	From, To common.Address
	Amount   verdict.Amount
	// IsFall is set if all that is known is how far the transaction lowered the balance, fees included.
	IsFall bool `json:",omitzero"`
}

// CoinLogger is the address under which a chain logs every movement of the coin as a Transfer, from Amsterdam on (EIP-7708).
var CoinLogger = params.SystemAddress

// LogsCoin reports whether a block's receipts show every movement of the coin.
func (n *Network) LogsCoin(block *Header) bool { return n.Rules(block).AmsterdamTime != nil }

// LoggedPayments returns the movements of the coin that the transaction's receipt shows.
func (tx MinedTx) LoggedPayments() []CoinPayment {
	var payments []CoinPayment
	for _, log := range tx.Receipt.Logs {
		if log.Address != CoinLogger || !log.IsTransfer() {
			continue
		}
		payments = append(payments, CoinPayment{
			TxHash: tx.Transaction.Hash, Amount: verdict.NewAmount(log.Amount()),
			From: common.BytesToAddress(log.Topics[1][:]), To: common.BytesToAddress(log.Topics[2][:]),
		})
	}
	return payments
}

// tracedCall is what a payment needs of a frame of geth's callTracer.
type tracedCall struct {
	Type     string
	From, To common.Address
	Value    *hexutil.Big
	Error    string
	Calls    []tracedCall
}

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
		calls = append(calls, &Call{Method: "debug_traceBlockByNumber", Params: []any{hexutil.Uint64(number), tracer}, Result: &traces[i], Optional: true})
	}
	if err := c.Try(ctx, calls...); err != nil {
		return nil, err
	}
	if found.Hash != anchor.Hash {
		return nil, ErrReorged
	}
	if slices.ContainsFunc(slices.Concat(traces...), func(tx tracedTx[T]) bool { return tx.Result == nil }) {
		return nil, errors.New("the node could not trace a transaction")
	}
	return traces, nil
}

// TracedPayments returns what some accounts paid of the coin in each of the blocks, which lead to anchor.
func (c *Client) TracedPayments(ctx context.Context, anchor *Header, numbers []uint64, payers []common.Address) ([][]CoinPayment, error) {
	traces, err := traceBlocks[tracedCall](ctx, c, anchor, numbers, json.RawMessage(`{"tracer":"callTracer"}`))
	payments := make([][]CoinPayment, len(traces))
	for i, block := range traces {
		for _, tx := range block {
			payments[i] = tx.Result.appendPayments(payments[i], tx.TxHash, payers)
		}
	}
	return payments, err
}

// balanceDiff is what a transaction changed. An account whose balance it left alone has none in Post.
type balanceDiff struct {
	Pre, Post map[common.Address]struct{ Balance *hexutil.Big }
}

// TracedFalls is TracedPayments by how far each transaction lowers a balance, and with no recipients.
// Anyone can make a trace of calls too large to read, but not this one, which has no calldata.
func (c *Client) TracedFalls(ctx context.Context, anchor *Header, numbers []uint64, payers []common.Address) ([][]CoinPayment, error) {
	tracer := json.RawMessage(`{"tracer":"prestateTracer","tracerConfig":{"diffMode":true,"disableCode":true,"disableStorage":true}}`)
	traces, err := traceBlocks[balanceDiff](ctx, c, anchor, numbers, tracer)
	payments := make([][]CoinPayment, len(traces))
	for i, block := range traces {
		for _, tx := range block {
			for _, payer := range payers {
				before, after := tx.Result.Pre[payer].Balance, tx.Result.Post[payer].Balance
				if before == nil || after == nil {
					continue
				}
				fall := verdict.NewAmount(before.ToInt()).Minus(verdict.NewAmount(after.ToInt()))
				if fall.Sign() > 0 {
					payments[i] = append(payments[i], CoinPayment{TxHash: tx.TxHash, From: payer, Amount: fall, IsFall: true})
				}
			}
		}
	}
	return payments, err
}

func (f tracedCall) appendPayments(payments []CoinPayment, txHash common.Hash, payers []common.Address) []CoinPayment {
	if f.Error != "" {
		return payments // All that it did was undone.
	}
	// A call that borrows another's code shows its caller's value, and moves nothing.
	pays := f.Value != nil && f.Value.ToInt().Sign() > 0 && f.Type != "DELEGATECALL" && f.Type != "CALLCODE"
	if pays && slices.Contains(payers, f.From) {
		payments = append(payments, CoinPayment{TxHash: txHash, From: f.From, To: f.To, Amount: verdict.NewAmount(f.Value.ToInt())})
	}
	for _, inner := range f.Calls {
		payments = inner.appendPayments(payments, txHash, payers)
	}
	return payments
}

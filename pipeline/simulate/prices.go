package simulate

import (
	"cmp"
	"context"
	"errors"
	"math/big"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/consensus/misc/eip1559"
	"github.com/ethereum/go-ethereum/core/types"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

// prices are per unit of gas.
type prices struct {
	base     *big.Int // of the next block
	market   *big.Int // the base fee and the usual tip
	tip      *big.Int // what the sender offers on top of the base fee
	expected *big.Int // what the sender would pay
	most     *big.Int // what the sender must be able to pay
	seen     *big.Int // what contracts are shown
}

// pricesOf fills in what the request leaves open as a wallet would. A price
// below the base fee counts as the base fee, since the transaction has to be
// bumped to at least that, and its digest would stay the same.
func pricesOf(ctx context.Context, state *chain.State, subject verdict.Subject) (prices, error) {
	suggested, err := state.SuggestedTip(ctx)
	if err != nil {
		return prices{}, err
	}
	base, tip := verdict.NewAmount(nextBaseFee(state)), verdict.NewAmount(suggested)
	market := base.Plus(tip)
	var most *verdict.Amount
	switch {
	case subject.Kind == verdict.UserOp:
		tip, most = subject.UserOperation.MaxPriorityFeePerGas, &subject.UserOperation.MaxFeePerGas
	case subject.Kind != verdict.Transaction:
	case subject.GasPrice != nil:
		tip, most = *subject.GasPrice, subject.GasPrice
	default:
		tip, most = *cmp.Or(subject.MaxPriorityFeePerGas, &tip), subject.MaxFeePerGas
	}
	if most == nil {
		most = new(base.Plus(tip))
	}
	ceiling := most.Max(base)
	// This holds on Arbitrum too, whose owner can turn the collection of tips on at any time since ArbOS 60.
	expected := base.Plus(tip).Min(ceiling)
	seen := expected
	if subject.Kind == verdict.SafeExecution {
		// A refund in the coin is capped by the executor's price, which the executor chooses.
		seen = seen.Max(subject.SafeTx.GasPrice.Min(verdict.NewAmount(new(big.Int).Lsh(common.Big1, 128))))
	}
	if seen.Big().BitLen() > 200 {
		return prices{}, errors.New("its gas price is out of range")
	}
	return prices{base.Big(), market.Big(), expected.Minus(base).Big(), expected.Big(), ceiling.Big(), seen.Big()}, nil
}

// nextBaseFee is exact on Ethereum. Other chains adjust by rules of their own,
// and so slowly that the head's is close.
func nextBaseFee(state *chain.State) *big.Int {
	head := state.Head
	switch {
	case head.BaseFee == nil:
		return new(big.Int)
	case !state.Network.Stack.HasEthereumFees:
		return head.BaseFee.ToInt()
	}
	return eip1559.CalcBaseFee(state.Network.Rules(head), &types.Header{
		Number: new(big.Int).SetUint64(uint64(head.Number)), BaseFee: head.BaseFee.ToInt(),
		GasLimit: uint64(head.GasLimit), GasUsed: uint64(head.GasUsed),
	})
}

// nodeGas is the node's own count, on chains whose gas differs from Ethereum's:
// Monad prices instructions differently, and Arbitrum bills L1 data as gas.
type nodeGas struct {
	estimate uint64
	failure  string // why the node says that the transaction fails
}

func askGas(ctx context.Context, state *chain.State, p plan, limit *uint64) (*nodeGas, error) {
	var estimate hexutil.Uint64
	tx := p.steps[0].CallArgs
	ask := func(method string, gas uint64, result any) (*chain.Call, error) {
		tx.Gas = hexutil.Uint64(gas)
		call := &chain.Call{Method: method, Params: []any{tx, state.Param()}, Result: result, Executes: true}
		if len(p.overrides) > 0 {
			call.Params = append(call.Params, p.overrides)
		}
		return call, state.Batch(ctx, call)
	}
	call, err := ask("eth_estimateGas", 0, &estimate)
	if err == nil && call.Failed == nil && limit != nil && *limit < uint64(estimate) {
		// An estimate has some slack, so only a run at the limit tells whether it is enough.
		estimate = hexutil.Uint64(*limit)
		call, err = ask("eth_call", *limit, new(hexutil.Bytes))
	}
	gas := &nodeGas{estimate: uint64(estimate)}
	if call.Failed != nil {
		gas.failure = explain(call.Failed.RevertData(), call.Failed.Message)
	}
	return gas, err
}

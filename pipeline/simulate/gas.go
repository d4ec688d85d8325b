package simulate

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/ethereum/go-ethereum/params"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

// nodeGas is the node's own count, on chains whose gas differs from Ethereum's:
// Monad prices instructions differently, and Arbitrum bills L1 data as gas.
type nodeGas struct {
	estimate uint64
	// unlimited is the estimate with no regard to the transaction's own limit.
	unlimited uint64
	// failure is why the node says that the transaction fails. It is empty if it does not.
	failure string
}

// askGas has the node count the gas of a plan's only step. limit is the transaction's own, if it names one.
func askGas(ctx context.Context, state *chain.State, p plan, limit *uint64) (*nodeGas, error) {
	tx := p.steps[0].CallArgs
	estimate, err := state.EstimateGas(ctx, tx, p.overrides)
	if err != nil {
		return nil, err
	}
	unlimited := estimate.Gas
	if estimate.Failed == nil && limit != nil && *limit < estimate.Gas {
		// An estimate has some slack, so only a run at the limit tells whether it is enough.
		tx.Gas = hexutil.Uint64(*limit)
		call := state.CallAt("eth_call", tx, p.overrides, new(hexutil.Bytes))
		if err := state.Batch(ctx, call); err != nil {
			return nil, err
		}
		estimate = chain.GasEstimate{Gas: *limit, Failed: call.Failed}
	}
	gas := &nodeGas{estimate: estimate.Gas, unlimited: unlimited}
	if estimate.Failed != nil {
		gas.failure = explainFailure(estimate.Failed.RevertData(), estimate.Failed.Message)
	}
	return gas, nil
}

// idleRecipient has no code, and its address compresses no better than a real one.
var idleRecipient = common.BytesToAddress(crypto.Keccak256([]byte("clearwatch: idle recipient")))

// askL1Gas returns the gas that each step pays for its L1 data. A step may work only after those before it, so the node
// cannot estimate it as it is. It estimates the same data for a recipient that runs nothing, which leaves the L1 part.
func askL1Gas(ctx context.Context, state *chain.State, steps []step) ([]uint64, error) {
	estimates := make([]hexutil.Uint64, len(steps))
	var calls []*chain.Call
	for i, next := range steps {
		idle := chain.CallArgs{From: next.From, To: &idleRecipient, Value: new(hexutil.Big), Data: next.Data}
		calls = append(calls, state.CallAt("eth_estimateGas", idle, nil, &estimates[i]))
	}
	if err := state.Batch(ctx, calls...); err != nil {
		return nil, err
	}
	var l1Gas []uint64
	for i, next := range steps {
		if failed := calls[i].Failed; failed != nil {
			return nil, fmt.Errorf("the node does not estimate the L1 gas of %s: %w", next.label, failed)
		}
		own := intrinsicGas(next.Data)
		l1Gas = append(l1Gas, max(uint64(estimates[i]), own)-own)
	}
	return l1Gas, nil
}

// intrinsicGas returns what Ethereum charges for a call with this data before any code runs.
func intrinsicGas(data []byte) uint64 {
	zeros := uint64(bytes.Count(data, []byte{0}))
	others := uint64(len(data)) - zeros
	return params.TxGas + zeros*params.TxDataZeroGas + others*params.TxDataNonZeroGasEIP2028
}

// needsNodeGas reports whether the node has to count the subject's gas.
func (f *facts) needsNodeGas() bool {
	return f.state.Network.Stack.CountsOwnGas && f.subject.Kind == verdict.Transaction
}

// neededGas returns the most gas to name in a call to the node. counted is nil if the node has made no count so far.
func neededGas(f *facts, counted *nodeGas) uint64 {
	needed := f.state.Network.Stack.OrdinaryGas
	if needed == 0 {
		return f.gasCap()
	}
	if f.subject.Kind == verdict.Transaction && f.subject.Gas != nil {
		needed = max(needed, *f.subject.Gas)
	}
	if counted != nil {
		needed = max(needed, counted.estimate+counted.estimate/4)
	}
	return min(needed, f.gasCap())
}

// withGasAtMost returns the step's call, with no more gas than the ceiling.
func (s step) withGasAtMost(ceiling uint64) chain.CallArgs {
	call := s.CallArgs
	call.Gas = min(call.Gas, hexutil.Uint64(ceiling))
	return call
}

// mayLackGas reports whether a step used so much of a plan's ceiling that it, or a call within it, may have run out.
// That is only worth knowing if the plan has a ceiling, and it could be higher.
func mayLackGas(r *run, ceiling, gasCap uint64) bool {
	if ceiling == 0 || ceiling == gasCap {
		return false
	}
	return slices.ContainsFunc(r.frames, func(top *frame) bool { return uint64(top.GasUsed) > ceiling/2 })
}

package simulate

import (
	"context"
	"slices"

	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

// nodeGas is the node's own count, on chains whose gas differs from Ethereum's:
// Monad prices instructions differently, and Arbitrum bills L1 data as gas.
type nodeGas struct {
	estimate uint64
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
	if estimate.Failed == nil && limit != nil && *limit < estimate.Gas {
		// An estimate has some slack, so only a run at the limit tells whether it is enough.
		tx.Gas = hexutil.Uint64(*limit)
		call := state.CallAt("eth_call", tx, p.overrides, new(hexutil.Bytes))
		if err := state.Batch(ctx, call); err != nil {
			return nil, err
		}
		estimate = chain.GasEstimate{Gas: *limit, Failed: call.Failed}
	}
	gas := &nodeGas{estimate: estimate.Gas}
	if estimate.Failed != nil {
		gas.failure = explainFailure(estimate.Failed.RevertData(), estimate.Failed.Message)
	}
	return gas, nil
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

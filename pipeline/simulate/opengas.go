package simulate

import (
	"context"
	"errors"
	"slices"

	"github.com/ethereum/go-ethereum/params"

	"github.com/clearwatch/clearwatch/verdict"
)

// Where a request leaves a gas limit open, the wallet signs its node's estimate. That is usually about what the run used.
// It is not on a chain that bills the limit at prices of its own. Nor is it if untrusted code looks at its gas or its block,
// since that code can demand a high limit and then burn it, or if the run fails with little more gas than it used.
// In these cases the node is asked, as the wallet will ask it.

// shallowDepth is how deep calls can go before they hold back about an eighth of the gas.
const shallowDepth = 8

// withUsualSpare returns the gas limit that is enough for shallow calls which use the given gas.
func withUsualSpare(gas uint64) uint64 { return gas + gas/8 + params.CallStipend }

// namedGas returns the gas limit that the request names for a call, or nil.
func (f *facts) namedGas(index int) *uint64 {
	if f.subject.Kind == verdict.Transaction {
		return f.subject.Gas
	}
	return f.subject.OptionsOf(index).Gas
}

// isGasOpen reports whether the wallet may sign its own estimate for a call.
func (f *facts) isGasOpen(index int) bool {
	return f.namedGas(index) == nil || f.subject.OptionsOf(index).IsGasOptional
}

// openCalls returns the indexes of the calls for which the wallet may sign an estimate, apart from plain payments.
func (e feeEstimator) openCalls() []int {
	var open []int
	for i, top := range e.run.frames {
		// From Amsterdam on, a call with no value costs less, so that code can make up the difference.
		isPlainPayment := top.gasPeak == params.TxGas && e.plan.steps[i].hasValue()
		if e.isGasOpen(i) && !isPlainPayment {
			open = append(open, i)
		}
	}
	return open
}

// callsToEstimate returns the indexes of the calls whose open limit the run does not tell.
func (e feeEstimator) callsToEstimate(ctx context.Context) ([]int, error) {
	// The node's own count was made at no price.
	if e.plan.nodeGas != nil && !e.run.readsEnvironment {
		return nil, nil
	}
	open := e.openCalls()
	if len(open) == 0 || e.state.Network.Stack.BillsGasLimit || e.run.readsEnvironment {
		return open, nil
	}
	isEnough, err := e.isUsualSpareEnough(ctx, open)
	if isEnough || err != nil {
		return nil, err
	}
	return open, nil
}

// isUsualSpareEnough reports whether the calls go through with little more gas than they used, also at the time
// at which a node estimates them. It asks the node nothing new if they do.
func (e feeEstimator) isUsualSpareEnough(ctx context.Context, indexes []int) (bool, error) {
	if !e.run.mayNeedSpareGas && !e.run.readsTime {
		return true, nil
	}
	tight := e.plan.withGas(func(index int) uint64 {
		given := uint64(e.plan.steps[index].Gas)
		if !slices.Contains(indexes, index) {
			return given
		}
		return min(given, withUsualSpare(e.run.frames[index].gasPeak))
	})
	block := e.nextBlock(tight)
	if e.run.readsTime {
		block.Time = uint64(e.state.Head.Time)
	}
	l := newLocal(e.facts, e.meter, tight, block)
	l.followsRun = true
	r, err := l.run(ctx)
	if errors.Is(err, errNeedsNode) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	return r.failure == "" && !r.readsEnvironment, nil
}

package simulate

import (
	"context"
	"errors"
)

// A wallet that does not wait for its earlier calls to be mined has the node estimate a call without them.
// Untrusted code can demand a high limit there, although it is cheap after them.

// callsToEstimateAtHead returns the indexes of the open calls that may need more gas on the head's state than in the run.
func (e feeEstimator) callsToEstimateAtHead(ctx context.Context) ([]int, error) {
	if !e.run.runsUntrustedCode && !e.run.readsEnvironment {
		return nil, nil
	}
	var indexes []int
	for _, index := range e.openCalls() {
		if index == 0 && !e.plan.followsPending {
			continue
		}
		mayNeedMore, err := e.mayNeedMoreGasAtHead(ctx, index)
		if err != nil {
			return nil, err
		}
		if mayNeedMore {
			indexes = append(indexes, index)
		}
	}
	return indexes, nil
}

// mayNeedMoreGasAtHead runs one call alone, with little more gas than it used.
// A call that fails there whatever its gas, as a swap does without its approval, gives a wallet no estimate to sign.
func (e feeEstimator) mayNeedMoreGasAtHead(ctx context.Context, index int) (bool, error) {
	alone := plan{steps: []step{e.plan.steps[index]}, prices: e.plan.prices}
	alone = alone.withGas(func(int) uint64 { return withUsualSpare(e.run.frames[index].gasPeak) })
	block := e.nextBlock(alone)
	block.Time = uint64(e.state.Head.Time)
	l := newLocal(e.facts, e.meter, alone, block)
	l.followsRun = true
	r, err := l.run(ctx)
	if errors.Is(err, errNeedsNode) {
		return true, nil
	}
	if err != nil {
		return false, err
	}
	return r.readsEnvironment || r.failure != "" && r.mayNeedSpareGas, nil
}

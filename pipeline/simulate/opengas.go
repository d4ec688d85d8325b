package simulate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/params"

	"github.com/clearwatch/clearwatch/internal/chain"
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

// maxOverrideBytes bounds what all of a batch's estimates send. Each carries the changes of all the calls before it.
const maxOverrideBytes = 4 << 20

var errTooManyChanges = fmt.Errorf("it would take over %d MiB of state to have the gas of each call estimated; "+
	"name the calls' gas limits, or split the batch", maxOverrideBytes>>20)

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

// namedPrices has nil for a price that a call leaves open.
type namedPrices struct{ tip, feeCap *verdict.Amount }

func (f *facts) namedPrices(index int) namedPrices {
	if f.subject.Kind != verdict.Transaction {
		options := f.subject.OptionsOf(index)
		return namedPrices{tip: options.MaxPriorityFeePerGas, feeCap: options.MaxFeePerGas}
	}
	tx := f.subject.Tx
	return namedPrices{tip: cmp.Or(tx.GasPrice, tx.MaxPriorityFeePerGas), feeCap: cmp.Or(tx.GasPrice, tx.MaxFeePerGas)}
}

// callsToEstimate returns the indexes of the calls whose open limit the run does not tell.
func (e feeEstimator) callsToEstimate(ctx context.Context) ([]int, error) {
	// The node's own count was made at no price.
	if e.plan.nodeGas != nil && !e.run.readsEnvironment {
		return nil, nil
	}
	var open []int
	for i, top := range e.run.frames {
		// From Amsterdam on, a call with no value costs less, so that code can make up the difference.
		isPlainPayment := top.gasPeak == params.TxGas && e.plan.steps[i].hasValue()
		if e.isGasOpen(i) && !isPlainPayment {
			open = append(open, i)
		}
	}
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

// askEstimates returns the node's estimates of the calls, by index. It has no entry for a call that the node cannot estimate.
func (e feeEstimator) askEstimates(ctx context.Context, indexes []int) (map[int]uint64, error) {
	states, err := e.statesBefore(ctx, indexes)
	if err != nil || len(states) == 0 {
		return nil, err
	}
	type question struct {
		index  int
		call   *chain.Call
		answer *hexutil.Uint64
	}
	var (
		questions []question
		calls     []*chain.Call
	)
	for i, overrides := range states {
		for _, args := range e.waysToEstimate(indexes[i]) {
			answer := new(hexutil.Uint64)
			call := e.state.CallAt("eth_estimateGas", args, overrides, answer)
			questions = append(questions, question{index: indexes[i], call: call, answer: answer})
			calls = append(calls, call)
		}
	}
	if err := e.state.Batch(ctx, calls...); err != nil {
		return nil, err
	}
	estimates := map[int]uint64{}
	for _, asked := range questions {
		if asked.call.Failed == nil {
			estimates[asked.index] = max(estimates[asked.index], uint64(*asked.answer))
		}
	}
	return estimates, nil
}

// waysToEstimate returns a call as wallets have it estimated: at no price, and at the prices that it names or they fill in.
// Code can tell the two apart.
func (e feeEstimator) waysToEstimate(index int) []chain.CallArgs {
	free := e.plan.steps[index].CallArgs
	free.Gas = 0
	named := e.namedPrices(index)
	if named == (namedPrices{}) && !e.run.readsEnvironment && !e.run.readsTime {
		return []chain.CallArgs{free}
	}
	// A node estimates in the head's block, and takes no price below that block's base fee.
	base := verdict.NewAmount(e.plan.prices.base)
	if headsBase := e.state.Head.BaseFee; headsBase != nil {
		base = base.Max(verdict.NewAmount(headsBase.ToInt()))
	}
	tip := *cmp.Or(named.tip, new(verdict.NewAmount(e.plan.prices.tip)))
	feeCap := *cmp.Or(named.feeCap, new(base.Plus(tip)))
	feeCap = feeCap.Max(base)
	priced := free
	priced.MaxFee = (*hexutil.Big)(feeCap.Big())
	priced.MaxTip = (*hexutil.Big)(tip.Min(feeCap).Big())
	return []chain.CallArgs{free, priced}
}

// statesBefore returns the state that each of the calls starts from. The list ends early after a call that only the node can run.
func (e feeEstimator) statesBefore(ctx context.Context, indexes []int) ([]chain.Overrides, error) {
	soFar := &planner{
		facts:  e.facts,
		sender: e.sender,
		plan:   plan{overrides: e.plan.overrides, prices: e.plan.prices, pendingSlots: map[common.Address][]common.Hash{}},
	}
	var states []chain.Overrides
	stepsDone := 0
	size := 0
	for _, index := range indexes {
		err := soFar.keepChangesOf(ctx, e.meter, e.plan.steps[stepsDone:index])
		if errors.Is(err, errNeedsNode) {
			break
		}
		if err != nil {
			return nil, err
		}
		stepsDone = index
		size += encodedSize(soFar.plan.overrides) * len(e.waysToEstimate(index))
		if size > maxOverrideBytes {
			return nil, errTooManyChanges
		}
		states = append(states, soFar.plan.overrides)
	}
	return states, nil
}

// keepChangesOf runs steps that the whole plan's run has already read the state for, and makes overrides of their changes.
func (p *planner) keepChangesOf(ctx context.Context, meter *meter, steps []step) error {
	if len(steps) == 0 {
		return nil
	}
	p.plan.steps = steps
	l := newLocal(p.facts, meter, p.plan, p.nextBlock(p.plan))
	l.followsRun = true
	r, err := l.run(ctx)
	if err != nil {
		return err
	}
	if r.failure != "" {
		return fmt.Errorf("%w: it fails under Ethereum's rules but not on this chain", errNeedsNode)
	}
	p.keepStorage(r)
	p.keepAccounts(l, r)
	return l.reader.err
}

// encodedSize returns about how long overrides are as JSON.
func encodedSize(overrides chain.Overrides) int {
	const accountBytes, slotBytes = 120, 138
	size := 0
	for _, override := range overrides {
		size += accountBytes + slotBytes*len(override.StateDiff)
		if override.Code != nil {
			size += 2 * len(*override.Code)
		}
	}
	return size
}

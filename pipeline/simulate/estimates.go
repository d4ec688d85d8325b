package simulate

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

// maxOverrideBytes bounds what all of a batch's estimates send at one price. Each carries the changes of all the calls before it.
const maxOverrideBytes = 4 << 20

var errTooManyChanges = fmt.Errorf("it would take over %d MiB of state to have the gas of each call estimated; "+
	"name the calls' gas limits, or split the batch", maxOverrideBytes>>20)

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

// gasEstimates are the node's, by the index of the call. They have no entry for a call that the node cannot estimate.
type gasEstimates struct {
	// inTurn are made on the state that the earlier calls leave, and atHead without those calls.
	inTurn, atHead map[int]uint64
}

func (g gasEstimates) highest(index int) uint64 { return max(g.inTurn[index], g.atHead[index]) }

// askEstimates has the node estimate the calls with the given indexes, all in one round trip.
func (e feeEstimator) askEstimates(ctx context.Context, inTurn, atHead []int) (gasEstimates, error) {
	states, err := e.statesBefore(ctx, inTurn)
	if err != nil || len(states)+len(atHead) == 0 {
		return gasEstimates{}, err
	}
	type question struct {
		index  int
		call   *chain.Call
		answer *hexutil.Uint64
		into   map[int]uint64
	}
	var (
		questions []question
		calls     []*chain.Call
	)
	ask := func(index int, ways []chain.CallArgs, overrides chain.Overrides, into map[int]uint64) {
		for _, args := range ways {
			answer := new(hexutil.Uint64)
			call := e.state.CallAt("eth_estimateGas", args, overrides, answer)
			questions = append(questions, question{index: index, call: call, answer: answer, into: into})
			calls = append(calls, call)
		}
	}
	estimates := gasEstimates{inTurn: map[int]uint64{}, atHead: map[int]uint64{}}
	for i, overrides := range states {
		ask(inTurn[i], e.waysToEstimate(inTurn[i]), overrides, estimates.inTurn)
	}
	for _, index := range atHead {
		ask(index, e.bothWays(index), nil, estimates.atHead)
	}
	if err := e.state.Batch(ctx, calls...); err != nil {
		return gasEstimates{}, err
	}
	for _, asked := range questions {
		if asked.call.Failed == nil {
			asked.into[asked.index] = max(asked.into[asked.index], uint64(*asked.answer))
		}
	}
	return estimates, nil
}

// waysToEstimate is bothWays, unless only the chain's billing calls for the estimate and nothing makes a price matter.
func (e feeEstimator) waysToEstimate(index int) []chain.CallArgs {
	ways := e.bothWays(index)
	isRoutine := e.state.Network.Stack.BillsGasLimit && !e.run.readsEnvironment && !e.run.readsTime
	if isRoutine && e.namedPrices(index) == (namedPrices{}) {
		return ways[:1]
	}
	return ways
}

// bothWays returns a call as wallets have it estimated: at no price, and at the prices that it names or they fill in.
// Code can tell the two apart.
func (e feeEstimator) bothWays(index int) []chain.CallArgs {
	free := e.plan.steps[index].CallArgs
	free.Gas = 0
	named := e.namedPrices(index)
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
		size += encodedSize(soFar.plan.overrides)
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

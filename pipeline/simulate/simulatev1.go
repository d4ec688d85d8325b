package simulate

import (
	"context"
	"errors"
	"fmt"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/vm"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

// simulateV1 is the engine that asks the node's eth_simulateV1. That method shows logs, but no
// inner calls and no storage, so the engine inspects the accounts that the logs and the request name.
type simulateV1 struct {
	facts *facts
	plan  plan
	block vm.BlockContext
	// statuses has the outcome of each step in the run, which every later simulation of the steps must repeat.
	statuses []hexutil.Uint64
}

func (e *simulateV1) name() verdict.Engine { return verdict.SimulateV1Engine }

// blocks returns the block that holds the steps and then the queries, after any empty ones that lead up to it.
// A node would fill a gap in the numbers by itself, but at 12 seconds a block.
func (e *simulateV1) blocks(steps []step, queries []chain.Query) []simulatedBlock {
	state := e.facts.state
	var blocks []simulatedBlock
	timestamp := state.Head.Time
	for range blocksSkipped(state, e.block) {
		timestamp++
		blocks = append(blocks, simulatedBlock{Header: &chain.BlockOverrides{Time: timestamp}})
	}
	last := simulatedBlock{Header: blockOverrides(state, e.block), Overrides: e.plan.overrides}
	last.Header.Time = max(last.Header.Time, timestamp+1)
	for _, next := range steps {
		last.Calls = append(last.Calls, next.CallArgs)
	}
	for _, query := range queries {
		last.Calls = append(last.Calls, query.Args())
	}
	return append(blocks, last)
}

func (e *simulateV1) run(ctx context.Context) (*run, error) {
	priced, err := e.plan.forNode(ctx, e.facts.state)
	if err != nil {
		return nil, err
	}
	e.plan = priced
	r, err := e.runSteps(ctx)
	if err != nil || r.failure != "" {
		return r, err
	}
	if err := e.checkSafeExecutions(r); err != nil {
		return nil, err
	}
	if err := e.inspect(ctx, r); err != nil {
		return nil, err
	}
	runsContracts, err := e.mayRunContracts(ctx)
	if err != nil {
		return nil, err
	}
	// Nothing says what the code looked at, so any contract is taken to have looked at everything.
	r.readsEnvironment = runsContracts
	r.readsTime = runsContracts
	return r, nil
}

func (e *simulateV1) runSteps(ctx context.Context) (*run, error) {
	asked := newSimulateRequest(e.facts.state, e.blocks(e.plan.steps, nil))
	if err := e.facts.state.Batch(ctx, &asked.Call); err != nil {
		return nil, err
	}
	results, err := asked.results()
	if err != nil {
		return nil, err
	}
	r := new(run)
	for i, result := range results {
		next := e.plan.steps[i]
		top := result.frame(next)
		e.statuses = append(e.statuses, result.Status)
		r.addStep(next, top, uint64(result.MaxUsedGas))
		if r.failure != "" {
			break
		}
		mustHavePaid := !top.failed() && next.hasValue() && next.From != top.To
		if mustHavePaid && len(top.payments) == 0 {
			return nil, errors.New("the node's simulation does not show movements of the coin")
		}
	}
	return r, nil
}

func (e *simulateV1) mayRunContracts(ctx context.Context) (bool, error) {
	var targets []common.Address
	for _, next := range e.plan.steps {
		if next.To == nil || len(next.Authorizations) > 0 {
			return true, nil
		}
		targets = append(targets, *next.To)
	}
	return hasDeployedCode(ctx, e.facts.state, e.plan, targets)
}

var safeSuccessTopics = []common.Hash{topic("ExecutionSuccess(bytes32,uint256)"), topic("ExecutionFromModuleSuccess(address)")}

// checkSafeExecutions refuses a run in which one of our Safes executes more than the request shows.
// That could be a delegatecall, which can add an owner or a module at a slot that nobody knows to read.
func (e *simulateV1) checkSafeExecutions(r *run) error {
	shown := map[common.Address]int{}
	for _, reading := range e.facts.job.Meaning.Readings {
		if reading.Wraps && reading.To != nil {
			shown[*reading.To]++
		}
	}
	if e.facts.subject.Kind == verdict.SafeExecution {
		shown[e.facts.wallet]++
	}
	for _, log := range r.logs {
		if !log.hasAnyTopic(safeSuccessTopics) || !e.facts.watches(log.Address) {
			continue
		}
		shown[log.Address]--
		if shown[log.Address] < 0 {
			return fmt.Errorf("the Safe %s executes a call that the request does not show, and %w", log.Address, errNeedsTrace)
		}
	}
	return nil
}

// compare uses two simulations, since a query here is an ordinary call: put
// before the plan in the same block, it could change what that does.
func (e *simulateV1) compare(ctx context.Context, queries []chain.Query) (comparison, error) {
	before, after, err := e.beforeAndAfter(ctx, e.blocks(nil, queries), e.blocks(e.plan.steps, queries))
	if err != nil {
		return comparison{}, err
	}
	answers := newComparison()
	for i, query := range queries {
		answers.before[query] = query.Answer(before[i].ReturnData, before[i].succeeded())
		answers.after[query] = query.Answer(after[i].ReturnData, after[i].succeeded())
	}
	return answers, nil
}

// beforeAndAfter simulates the same calls without the steps and after them, and returns the outcomes of those calls.
func (e *simulateV1) beforeAndAfter(ctx context.Context, without, with []simulatedBlock) (before, after []simulatedCall, err error) {
	first := newSimulateRequest(e.facts.state, without)
	second := newSimulateRequest(e.facts.state, with)
	if err := e.facts.state.Batch(ctx, &first.Call, &second.Call); err != nil {
		return nil, nil, err
	}
	before, err = first.results()
	if err != nil {
		return nil, nil, err
	}
	after, err = second.results()
	if err != nil {
		return nil, nil, err
	}
	for i, status := range e.statuses {
		if after[i].Status != status {
			return nil, nil, errors.New("the node gave two different outcomes for it")
		}
	}
	return before, after[len(e.statuses):], nil
}

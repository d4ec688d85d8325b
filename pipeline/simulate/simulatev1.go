package simulate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/vm"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

// simulateV1 is the engine that asks the node's eth_simulateV1. That method shows logs, but no
// inner calls and no storage, so the engine inspects the accounts that the logs and the request name.
type simulateV1 struct {
	sim      *simulation
	plan     plan
	block    vm.BlockContext
	statuses []hexutil.Uint64
}

// simulatedBlock is one block of a request.
type simulatedBlock struct {
	Header    *chain.BlockOverrides `json:"blockOverrides"`
	Overrides chain.Overrides       `json:"stateOverrides,omitempty"`
	Calls     []chain.CallArgs      `json:"calls,omitempty"`
}

// simulatedCall is the outcome of one call.
type simulatedCall struct {
	Status     hexutil.Uint64   `json:"status"`
	ReturnData hexutil.Bytes    `json:"returnData"`
	GasUsed    hexutil.Uint64   `json:"gasUsed"`
	MaxUsedGas hexutil.Uint64   `json:"maxUsedGas"`
	Logs       []eventLog       `json:"logs"`
	Error      *chain.NodeError `json:"error"`
}

// simulateRequest is one use of the method, and its answer.
type simulateRequest struct {
	chain.Call
	size   int // how many calls it holds
	answer []struct {
		Calls []simulatedCall `json:"calls"`
	}
}

func (s *simulation) newSimulateV1(p plan, block vm.BlockContext) engine {
	return &simulateV1{sim: s, plan: p, block: block}
}

func (e *simulateV1) name() verdict.Engine { return verdict.SimulateV1Engine }

// blocks returns the block that holds the steps and then the queries, after any empty ones that lead up to it.
// A node would fill a gap in the numbers by itself, but at 12 seconds a block.
func (e *simulateV1) blocks(steps []step, queries []chain.Query) []simulatedBlock {
	var blocks []simulatedBlock
	time := e.sim.state.Head.Time
	for range e.sim.blocksSkipped(e.block) {
		time++
		blocks = append(blocks, simulatedBlock{Header: &chain.BlockOverrides{Time: time}})
	}
	last := simulatedBlock{Header: e.sim.blockOverrides(e.block), Overrides: e.plan.overrides}
	last.Header.Time = max(last.Header.Time, time+1)
	for _, next := range steps {
		last.Calls = append(last.Calls, next.CallArgs)
	}
	for _, query := range queries {
		last.Calls = append(last.Calls, query.Args())
	}
	return append(blocks, last)
}

func (e *simulateV1) request(blocks []simulatedBlock) *simulateRequest {
	options := struct {
		Blocks         []simulatedBlock `json:"blockStateCalls"`
		TraceTransfers bool             `json:"traceTransfers"`
	}{blocks, true}
	r := new(simulateRequest)
	for _, block := range blocks {
		r.size += len(block.Calls)
	}
	r.Call = chain.Call{Method: "eth_simulateV1", Params: []any{options, e.sim.state.Param()}, Result: &r.answer, Executes: true, Optional: true}
	return r
}

// results returns the outcomes of the calls of all blocks, in order.
func (r *simulateRequest) results() ([]simulatedCall, error) {
	if r.Failed != nil {
		return nil, r.Failed
	}
	var results []simulatedCall
	for _, block := range r.answer {
		results = append(results, block.Calls...)
	}
	if len(results) != r.size {
		return nil, errors.New("the node's simulation is incomplete")
	}
	return results, nil
}

func (e *simulateV1) run(ctx context.Context) (r *run, err error) {
	e.plan, err = e.plan.priced(ctx, e.sim.state)
	if err != nil {
		return nil, err
	}
	request := e.request(e.blocks(e.plan.steps, nil))
	if err := e.sim.state.Batch(ctx, &request.Call); err != nil {
		return nil, err
	}
	results, err := request.results()
	if err != nil {
		return nil, err
	}
	r = new(run)
	for i, result := range results {
		next := e.plan.steps[i]
		top := result.frame(next)
		e.statuses = append(e.statuses, result.Status)
		if !r.finish(next, top, uint64(result.MaxUsedGas)) {
			return r, nil
		}
		if top.Error == "" && len(top.payments) == 0 && next.Value.ToInt().Sign() > 0 && next.From != top.To {
			return nil, errors.New("the node's simulation does not show movements of the coin")
		}
	}
	if err := e.sim.checkSafeExecutions(r); err != nil {
		return nil, err
	}
	if err := e.inspect(ctx, r); err != nil {
		return nil, err
	}
	// Nothing says what the code looked at, so any contract is taken to have looked at everything.
	r.sensitive, err = e.mayRunContracts(ctx)
	r.readsTime = r.sensitive
	return r, err
}

func (e *simulateV1) mayRunContracts(ctx context.Context) (bool, error) {
	var targets []common.Address
	for _, next := range e.plan.steps {
		if next.To == nil || len(next.Authorizations) > 0 {
			return true, nil
		}
		targets = append(targets, *next.To)
	}
	return e.sim.runsContracts(ctx, targets)
}

// frame leaves the value out, since the logs have every payment.
func (c simulatedCall) frame(of step) *frame {
	f := &frame{Type: "CREATE", From: of.From, Input: of.Data, Output: c.ReturnData, GasUsed: c.GasUsed, Logs: c.Logs}
	if of.To != nil {
		f.Type, f.To = "CALL", *of.To
	}
	if c.Status == 1 {
		f.payments = loggedPayments(c.Logs)
		return f
	}
	f.Error = "execution reverted"
	if c.Error != nil && c.Error.Message != "" {
		f.Error = c.Error.Message
	}
	if len(f.Output) == 0 && c.Error != nil {
		f.Output = c.Error.RevertData()
	}
	return f
}

var safeExecutionTopics = []common.Hash{topic("ExecutionSuccess(bytes32,uint256)"), topic("ExecutionFromModuleSuccess(address)")}

// checkSafeExecutions refuses a run in which one of our Safes executes more than the request shows.
// That could be a delegatecall, which can add an owner or a module at a slot that nobody knows to read.
func (s *simulation) checkSafeExecutions(r *run) error {
	shown := map[common.Address]int{}
	for _, reading := range s.job.Meaning.Readings {
		if reading.Wraps && reading.To != nil {
			shown[*reading.To]++
		}
	}
	if s.subject.Kind == verdict.SafeExecution {
		shown[s.wallet]++
	}
	for _, log := range r.logs {
		if len(log.Topics) == 0 || !slices.Contains(safeExecutionTopics, log.Topics[0]) || !s.watches(log.Address) {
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
	c := comparison{before: map[chain.Query]chain.Answer{}, after: map[chain.Query]chain.Answer{}}
	for i, query := range queries {
		c.before[query] = query.Answer(before[i].ReturnData, before[i].Status == 1)
		c.after[query] = query.Answer(after[i].ReturnData, after[i].Status == 1)
	}
	return c, nil
}

// beforeAndAfter simulates the same calls without the steps and after them, and returns the outcomes of those calls.
func (e *simulateV1) beforeAndAfter(ctx context.Context, without, with []simulatedBlock) (before, after []simulatedCall, err error) {
	first, second := e.request(without), e.request(with)
	if err := e.sim.state.Batch(ctx, &first.Call, &second.Call); err != nil {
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

package simulate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/vm"
	"github.com/ethereum/go-ethereum/core/vm/program"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

// traceCall is the engine that asks the node's debug_traceCall. That method
// keeps no state, so each step's diff becomes the overrides of the next.
type traceCall struct {
	facts *facts
	plan  plan
	block vm.BlockContext
	// after is the plan as the node runs it. Its overrides take in each step's changes, and so end as the state after the run.
	after plan
}

// stateDiff is the answer of geth's prestateTracer in its diff mode.
type stateDiff struct {
	Pre, Post map[common.Address]chain.TracedAccount
}

func (e *traceCall) name() verdict.Engine { return verdict.TraceCallEngine }

func (e *traceCall) run(ctx context.Context) (*run, error) {
	priced, err := e.plan.forNode(ctx, e.facts.state)
	if err != nil {
		return nil, err
	}
	e.after = priced
	r := new(run)
	for _, next := range priced.steps {
		top, diff, err := e.trace(ctx, next)
		if err != nil {
			return nil, err
		}
		r.addStep(next, top, 0)
		if r.failure != "" {
			return r, nil
		}
		e.applyDiff(diff, r)
	}
	if err := e.checkNativeWrites(ctx, r); err != nil {
		return nil, err
	}
	ranUntrusted, err := e.ranUntrustedCode(ctx, r.frames)
	if err != nil {
		return nil, err
	}
	if !ranUntrusted {
		return r, nil
	}
	// A trace does not say what the code looked at, so untrusted code is taken to have looked at everything.
	r.readsEnvironment = true
	r.readsTime = true
	return r, e.checkBlockOverrides(ctx)
}

// newCall returns the RPC call that traces one call in the engine's block.
func (e *traceCall) newCall(args chain.CallArgs, tracer chain.Tracer, result any) *chain.Call {
	state := e.facts.state
	tracer.Block = blockOverrides(state, e.block)
	tracer.Block.Number = state.Head.Number + 1 + hexutil.Uint64(blocksSkipped(state, e.block))
	return &chain.Call{
		Method:   "debug_traceCall",
		Params:   []any{args, state.Param(), tracer},
		Result:   result,
		Executes: true,
		Optional: true,
	}
}

// trace returns the calls that a step makes, and what it changes.
func (e *traceCall) trace(ctx context.Context, next step) (*frame, stateDiff, error) {
	var (
		top  *frame
		diff stateDiff
	)
	callTracer := chain.Tracer{Name: "callTracer", Config: chain.TracerConfig{WithLog: true}, Overrides: e.after.overrides}
	diffTracer := chain.Tracer{Name: "prestateTracer", Config: chain.TracerConfig{DiffMode: true}, Overrides: e.after.overrides}
	calls := e.newCall(next.CallArgs, callTracer, &top)
	changes := e.newCall(next.CallArgs, diffTracer, &diff)
	if err := e.facts.state.Batch(ctx, calls, changes); err != nil {
		return nil, stateDiff{}, err
	}
	if failed := cmp.Or(calls.Failed, changes.Failed); failed != nil {
		return nil, stateDiff{}, failed
	}
	hasOtherTarget := next.To != nil && top.To != *next.To
	if top.From != next.From || hasOtherTarget {
		return nil, stateDiff{}, errors.New("the node's trace is not of this call")
	}
	return top, diff, nil
}

// applyDiff adds a step's changes to the run's writes, and to the state that the next step starts from.
func (e *traceCall) applyDiff(diff stateDiff, r *run) {
	for address, account := range diff.Post {
		before := diff.Pre[address].Storage
		// A slot that was cleared is listed only in Pre.
		after := map[common.Hash]common.Hash{}
		for key := range before {
			after[key] = common.Hash{}
		}
		maps.Copy(after, account.Storage)
		for key, value := range after {
			r.addWrite(address, key, write{before: before[key], after: value})
		}
		e.after.override(address, func(o *chain.Override) {
			maps.Copy(o.StateDiff, after)
			if account.Balance != nil {
				o.Balance = account.Balance
			}
			if account.Code != nil {
				o.Code = &account.Code
			}
			if account.Nonce > 0 {
				o.Nonce = new(hexutil.Uint64(account.Nonce))
			}
		})
	}
}

// checkNativeWrites guards against a tracer that sees only the SSTORE
// instruction: a native token would then seem not to have moved.
func (e *traceCall) checkNativeWrites(ctx context.Context, r *run) error {
	state := e.facts.state
	for _, log := range r.logs {
		if len(r.writes[log.Address]) > 0 || !log.hasAnyTopic(tokenTopics) {
			continue
		}
		account, err := state.Account(ctx, log.Address)
		if err != nil {
			return err
		}
		if state.Network.IsNative(log.Address, account.Code) {
			return fmt.Errorf("the node's trace does not show what changed in the native token %s", log.Address)
		}
	}
	return nil
}

// ranUntrustedCode also looks at the calls that failed or only read, since their outcome can steer the others.
func (e *traceCall) ranUntrustedCode(ctx context.Context, frames []*frame) (bool, error) {
	var untrusted []common.Address
	pending := slices.Clone(frames)
	for len(pending) > 0 {
		call := pending[0]
		pending = append(pending[1:], call.Calls...)
		if call.creates() || strings.Contains(call.Error, vm.ErrOutOfGas.Error()) {
			return true, nil
		}
		// The code of a delegatecall runs as its caller, which has a frame of its own.
		if !call.isDelegatecall() && !e.facts.trustsCode(call.To) {
			untrusted = append(untrusted, call.To)
		}
	}
	untrusted = distinct(untrusted)
	if len(untrusted) > maxInspected {
		return true, nil
	}
	return hasDeployedCode(ctx, e.facts.state, e.plan, untrusted)
}

// clockProbe is the code of a creation that returns its block's time.
var clockProbe = program.New().Op(vm.TIMESTAMP).Push0().Op(vm.MSTORE).Return(0, wordSize).Bytes()

// checkBlockOverrides guards against a node that passes over blockOverrides, as Monad's does.
// Its further runs would repeat the first, and agree with it.
func (e *traceCall) checkBlockOverrides(ctx context.Context) error {
	var top frame
	args := chain.CallArgs{From: chain.QuerySender, Gas: chain.QueryGas, Data: clockProbe}
	call := e.newCall(args, chain.Tracer{Name: "callTracer"}, &top)
	if err := e.facts.state.Batch(ctx, call); err != nil {
		return err
	}
	if amountOf(top.Output).Cmp(verdict.AmountOf(e.block.Time)) != 0 {
		return errors.New("it runs untrusted code, which the node's debug_traceCall cannot try in another block; " +
			"that takes an endpoint with eth_simulateV1")
	}
	return nil
}

// compare traces its queries, since not every node's eth_call can be put in the block of the run.
func (e *traceCall) compare(ctx context.Context, queries []chain.Query) (comparison, error) {
	before := make([]frame, len(queries))
	after := make([]frame, len(queries))
	var calls []*chain.Call
	for i, query := range queries {
		calls = append(calls,
			e.newCall(query.Args(), chain.Tracer{Name: "callTracer", Overrides: e.plan.overrides}, &before[i]),
			e.newCall(query.Args(), chain.Tracer{Name: "callTracer", Overrides: e.after.overrides}, &after[i]),
		)
	}
	if err := e.facts.state.Batch(ctx, calls...); err != nil {
		return comparison{}, err
	}
	// A call that the node refuses to run leaves its frame empty, which is no answer.
	answers := newComparison()
	for i, query := range queries {
		answers.before[query] = query.Answer(before[i].Output, !before[i].failed())
		answers.after[query] = query.Answer(after[i].Output, !after[i].failed())
	}
	return answers, nil
}

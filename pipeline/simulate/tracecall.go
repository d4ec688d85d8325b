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
	sim   *simulation
	state *chain.State
	plan  plan
	block vm.BlockContext
	after plan // only its overrides count
}

func (s *simulation) newTraceCall(p plan, block vm.BlockContext) engine {
	return &traceCall{sim: s, state: s.state, plan: p, block: block}
}

type stateDiff struct {
	Pre, Post map[common.Address]chain.TracedAccount
}

func (e *traceCall) name() verdict.Engine { return verdict.TraceCallEngine }

func (e *traceCall) run(ctx context.Context) (r *run, err error) {
	if e.after, err = e.plan.priced(ctx, e.state); err != nil {
		return nil, err
	}
	r = new(run)
	for _, next := range e.after.steps {
		top, diff, err := e.trace(ctx, next)
		if err != nil {
			return nil, err
		}
		if !r.finish(next, top, 0) {
			return r, nil
		}
		e.apply(diff, r)
	}
	if err := e.checkNativeWrites(ctx, r); err != nil {
		return nil, err
	}
	// A trace does not say what the code looked at, so untrusted code is taken to have looked at everything.
	r.sensitive, err = e.ranUntrustedCode(ctx, r.frames)
	r.readsTime = r.sensitive
	if err != nil || !r.sensitive {
		return r, err
	}
	return r, e.checkBlockOverrides(ctx)
}

// request traces one call in the engine's block.
func (e *traceCall) request(args chain.CallArgs, tracer chain.Tracer, result any) *chain.Call {
	tracer.Block = e.sim.blockOverrides(e.block)
	tracer.Block.Number = hexutil.Uint64(uint64(e.state.Head.Number) + 1 + e.sim.blocksSkipped(e.block))
	return &chain.Call{Method: "debug_traceCall", Params: []any{args, e.state.Param(), tracer}, Result: result, Executes: true, Optional: true}
}

// ranUntrustedCode also looks at the calls that failed or only read, since their outcome can steer the others.
func (e *traceCall) ranUntrustedCode(ctx context.Context, frames []*frame) (bool, error) {
	var untrusted []common.Address
	for pending := slices.Clone(frames); len(pending) > 0; {
		f := pending[0]
		pending = append(pending[1:], f.Calls...)
		if f.creates() || strings.Contains(f.Error, vm.ErrOutOfGas.Error()) {
			return true, nil
		}
		// Borrowed code runs as its caller, which has a frame of its own.
		if !f.borrows() && !e.sim.trusts(f.To) {
			untrusted = append(untrusted, f.To)
		}
	}
	untrusted = distinct(untrusted)
	if len(untrusted) > maxInspected {
		return true, nil
	}
	return e.sim.runsContracts(ctx, untrusted)
}

// clockProbe is the code of a creation that returns its block's time.
var clockProbe = program.New().Op(vm.TIMESTAMP).Push0().Op(vm.MSTORE).Return(0, common.HashLength).Bytes()

// checkBlockOverrides guards against a node that passes over blockOverrides, as Monad's does.
// Its further runs would repeat the first, and agree with it.
func (e *traceCall) checkBlockOverrides(ctx context.Context) error {
	var top frame
	args := chain.CallArgs{From: chain.Asker, Gas: chain.QueryGas, Data: clockProbe}
	call := e.request(args, chain.Tracer{Name: "callTracer"}, &top)
	if err := e.state.Batch(ctx, call); err != nil {
		return err
	}
	if amountOf(top.Output).Cmp(verdict.AmountOf(e.block.Time)) != 0 {
		return errors.New("it runs untrusted code, which the node's debug_traceCall cannot try in another block; " +
			"use an endpoint that offers eth_simulateV1")
	}
	return nil
}

func (e *traceCall) trace(ctx context.Context, next step) (top *frame, diff stateDiff, err error) {
	callTracer := chain.Tracer{Name: "callTracer", Config: chain.TracerConfig{WithLog: true}, Overrides: e.after.overrides}
	diffTracer := chain.Tracer{Name: "prestateTracer", Config: chain.TracerConfig{DiffMode: true}, Overrides: e.after.overrides}
	calls := e.request(next.CallArgs, callTracer, &top)
	changes := e.request(next.CallArgs, diffTracer, &diff)
	if err := e.state.Batch(ctx, calls, changes); err != nil {
		return nil, diff, err
	}
	if failed := cmp.Or(calls.Failed, changes.Failed); failed != nil {
		return nil, diff, failed
	}
	if top.From != next.From || next.To != nil && top.To != *next.To {
		return nil, diff, errors.New("the node's trace is not of this call")
	}
	return top, diff, nil
}

func (e *traceCall) apply(diff stateDiff, r *run) {
	for address, account := range diff.Post {
		slots := map[common.Hash]common.Hash{}
		for key := range diff.Pre[address].Storage {
			slots[key] = common.Hash{} // a slot that was cleared is listed only in Pre
		}
		maps.Copy(slots, account.Storage)
		for key, value := range slots {
			r.wrote(address, key, write{diff.Pre[address].Storage[key], value})
		}
		e.after.override(address, func(o *chain.Override) {
			maps.Copy(o.StateDiff, slots)
			if o.Balance = cmp.Or(account.Balance, o.Balance); account.Code != nil {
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
	for _, log := range r.logs {
		if len(r.writes[log.Address]) > 0 || len(log.Topics) == 0 || !tokenTopics[log.Topics[0]] {
			continue
		}
		account, err := e.state.Account(ctx, log.Address)
		if err != nil {
			return err
		}
		if e.state.Network.IsNative(log.Address, account.Code) {
			return fmt.Errorf("the node's trace does not show what changed in the native token %s", log.Address)
		}
	}
	return nil
}

// compare traces its queries, since not every node's eth_call can be put in the block of the run.
func (e *traceCall) compare(ctx context.Context, queries []chain.Query) (comparison, error) {
	before, after := make([]frame, len(queries)), make([]frame, len(queries))
	var calls []*chain.Call
	for i, query := range queries {
		calls = append(calls,
			e.request(query.Args(), chain.Tracer{Name: "callTracer", Overrides: e.plan.overrides}, &before[i]),
			e.request(query.Args(), chain.Tracer{Name: "callTracer", Overrides: e.after.overrides}, &after[i]),
		)
	}
	if err := e.state.Batch(ctx, calls...); err != nil {
		return comparison{}, err
	}
	// A call that the node refuses to run leaves its frame empty, which is no answer.
	c := comparison{before: map[chain.Query]chain.Answer{}, after: map[chain.Query]chain.Answer{}}
	for i, query := range queries {
		c.before[query] = query.Answer(before[i].Output, before[i].Error == "")
		c.after[query] = query.Answer(after[i].Output, after[i].Error == "")
	}
	return c, nil
}

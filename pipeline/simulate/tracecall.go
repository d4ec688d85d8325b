package simulate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/clearwatch/clearwatch/chain"
)

// traceCall is the engine that asks the node's debug_traceCall. That method
// keeps no state, so each step's diff becomes the overrides of the next.
type traceCall struct {
	state *chain.State
	plan  plan
	after plan // only its overrides count
}

type stateDiff struct {
	Pre, Post map[common.Address]chain.TracedAccount
}

func (e *traceCall) name() string { return "debug_traceCall" }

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
	return r, e.checkNativeWrites(ctx, r)
}

func (e *traceCall) trace(ctx context.Context, next step) (top *frame, diff stateDiff, err error) {
	call := func(name string, config chain.TracerConfig, result any) *chain.Call {
		tracer := chain.Tracer{Name: name, Config: config, Overrides: e.after.overrides}
		return &chain.Call{Method: e.name(), Params: []any{next.CallArgs, e.state.Param(), tracer}, Result: result, Executes: true, Optional: true}
	}
	calls, changes := call("callTracer", chain.TracerConfig{WithLog: true}, &top), call("prestateTracer", chain.TracerConfig{DiffMode: true}, &diff)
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

func (e *traceCall) compare(ctx context.Context, queries []chain.Query) (c comparison, err error) {
	if c.before, err = e.state.Ask(ctx, queries...); err != nil {
		return c, err
	}
	calls, outputs := make([]*chain.Call, len(queries)), make([]hexutil.Bytes, len(queries))
	for i, query := range queries {
		calls[i] = &chain.Call{Method: "eth_call", Params: []any{query.Args(), e.state.Param(), e.after.overrides}, Result: &outputs[i], Executes: true}
	}
	if err := e.state.Batch(ctx, calls...); err != nil {
		return c, err
	}
	c.after = map[chain.Query]chain.Answer{}
	for i, query := range queries {
		c.after[query] = query.Answer(outputs[i], calls[i].Failed == nil)
	}
	return c, nil
}

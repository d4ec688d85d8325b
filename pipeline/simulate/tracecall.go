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
// keeps no state, so the state after the run is rebuilt from its diff.
type traceCall struct {
	state *chain.State
	tx    chain.CallArgs
	after map[common.Address]override
}

// override is an account in the state overrides of eth_call.
type override struct {
	Balance   *hexutil.Big                `json:"balance,omitempty"`
	Code      hexutil.Bytes               `json:"code,omitempty"`
	StateDiff map[common.Hash]common.Hash `json:"stateDiff,omitempty"`
}

type stateDiff struct {
	Pre, Post map[common.Address]chain.TracedAccount
}

func (e *traceCall) name() string { return "debug_traceCall" }

func (e *traceCall) run(ctx context.Context) (*run, error) {
	var (
		top  frame
		diff stateDiff
	)
	trace := func(tracer chain.Tracer, result any) *chain.Call {
		return &chain.Call{Method: e.name(), Params: []any{e.tx, e.state.Param(), tracer}, Result: result, Executes: true}
	}
	calls := trace(chain.Tracer{Name: "callTracer", Config: chain.TracerConfig{WithLog: true}}, &top)
	changes := trace(chain.Tracer{Name: "prestateTracer", Config: chain.TracerConfig{DiffMode: true}}, &diff)
	if err := e.state.Batch(ctx, calls, changes); err != nil {
		return nil, err
	}
	if failed := cmp.Or(calls.Failed, changes.Failed); failed != nil {
		return nil, failed
	}
	if top.Type != "CALL" || top.To != e.tx.To {
		return nil, errors.New("the node's trace is not of this call")
	}
	if top.Error != "" {
		return &run{failure: explain(top.Output, top.Error)}, nil
	}
	r := &run{output: top.Output, gasUsed: uint64(top.GasUsed), gasPeak: uint64(top.GasUsed)}
	r.add(&top)
	e.after = diff.overrides()
	return r, e.checkNativeWrites(ctx, r)
}

func (d stateDiff) overrides() map[common.Address]override {
	overrides := map[common.Address]override{}
	for address, account := range d.Post {
		slots := map[common.Hash]common.Hash{}
		for key := range d.Pre[address].Storage {
			slots[key] = common.Hash{} // a slot that was cleared is listed only in Pre
		}
		maps.Copy(slots, account.Storage)
		overrides[address] = override{account.Balance, account.Code, slots}
	}
	return overrides
}

// checkNativeWrites guards against a tracer that sees only the SSTORE
// instruction: a native token would then seem not to have moved.
func (e *traceCall) checkNativeWrites(ctx context.Context, r *run) error {
	for _, log := range r.logs {
		if len(e.after[log.Address].StateDiff) > 0 || len(log.Topics) == 0 || !tokenTopics[log.Topics[0]] {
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
		calls[i] = &chain.Call{Method: "eth_call", Params: []any{query.Args(), e.state.Param(), e.after}, Result: &outputs[i], Executes: true}
	}
	if err := e.state.Batch(ctx, calls...); err != nil {
		return c, err
	}
	c.after = map[chain.Query]chain.Answer{}
	for i, query := range queries {
		c.after[query] = chain.NewAnswer(outputs[i], calls[i].Failed == nil)
	}
	return c, nil
}

package simulate

import (
	"context"
	"errors"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/clearwatch/clearwatch/chain"
)

// simulateV1 is the engine that asks the node's eth_simulateV1. It sees logs,
// but no inner calls and no storage.
type simulateV1 struct {
	state    *chain.State
	plan     plan
	statuses []hexutil.Uint64
}

type simulatedCall struct {
	Status     hexutil.Uint64   `json:"status"`
	ReturnData hexutil.Bytes    `json:"returnData"`
	GasUsed    hexutil.Uint64   `json:"gasUsed"`
	MaxUsedGas hexutil.Uint64   `json:"maxUsedGas"`
	Logs       []eventLog       `json:"logs"`
	Error      *chain.NodeError `json:"error"`
}

// simulatedBlock is a request for one block of calls, and its answer.
type simulatedBlock struct {
	chain.Call
	size   int
	blocks []struct {
		Calls []simulatedCall `json:"calls"`
	}
}

func (e *simulateV1) name() string { return "eth_simulateV1" }

func (e *simulateV1) block(steps []step, queries []chain.Query) *simulatedBlock {
	type header struct {
		BaseFee *hexutil.Big `json:"baseFeePerGas"`
	}
	type block struct {
		Header    header           `json:"blockOverrides"`
		Overrides chain.Overrides  `json:"stateOverrides,omitempty"`
		Calls     []chain.CallArgs `json:"calls"`
	}
	only := block{Header: header{(*hexutil.Big)(e.plan.prices.base)}, Overrides: e.plan.overrides}
	for _, next := range steps {
		only.Calls = append(only.Calls, next.CallArgs)
	}
	for _, query := range queries {
		only.Calls = append(only.Calls, query.Args())
	}
	options := struct {
		Blocks         []block `json:"blockStateCalls"`
		TraceTransfers bool    `json:"traceTransfers"`
	}{[]block{only}, true}
	b := &simulatedBlock{size: len(only.Calls)}
	b.Call = chain.Call{Method: e.name(), Params: []any{options, e.state.Param()}, Result: &b.blocks, Executes: true, Optional: true}
	return b
}

func (b *simulatedBlock) results() ([]simulatedCall, error) {
	if b.Failed != nil {
		return nil, b.Failed
	}
	if len(b.blocks) != 1 || len(b.blocks[0].Calls) != b.size {
		return nil, errors.New("the node's simulation is incomplete")
	}
	return b.blocks[0].Calls, nil
}

func (e *simulateV1) run(ctx context.Context) (r *run, err error) {
	if e.plan, err = e.plan.priced(ctx, e.state); err != nil {
		return nil, err
	}
	block := e.block(e.plan.steps, nil)
	if err := e.state.Batch(ctx, &block.Call); err != nil {
		return nil, err
	}
	results, err := block.results()
	if err != nil {
		return nil, err
	}
	r = new(run)
	for i, result := range results {
		next, paid := e.plan.steps[i], len(r.payments)
		e.statuses = append(e.statuses, result.Status)
		if !r.finish(next, result.frame(next), uint64(result.MaxUsedGas)) {
			break
		}
		r.addLoggedPayments(result.Logs)
		if len(r.payments) == paid && result.Status == 1 && next.Value.ToInt().Sign() > 0 && (next.To == nil || next.From != *next.To) {
			return nil, errors.New("the node's simulation does not show movements of the coin")
		}
	}
	return r, nil
}

// frame leaves the value out, since the logs have every payment.
func (c simulatedCall) frame(of step) *frame {
	f := &frame{Type: "CREATE", From: of.From, Input: of.Data, Output: c.ReturnData, GasUsed: c.GasUsed, Logs: c.Logs}
	if of.To != nil {
		f.Type, f.To = "CALL", *of.To
	}
	if c.Status != 1 {
		if f.Error = "execution reverted"; c.Error != nil && c.Error.Message != "" {
			f.Error = c.Error.Message
		}
		if len(f.Output) == 0 && c.Error != nil {
			f.Output = c.Error.RevertData()
		}
	}
	return f
}

// addLoggedPayments reads the logs that stand for movements of the coin. A node
// may write both kinds for one payment, so only one kind is read.
func (r *run) addLoggedPayments(logs []eventLog) {
	before := len(r.payments)
	for _, source := range coinLoggers {
		for _, log := range logs {
			if log.Address == source && len(log.Topics) == 3 && log.Topics[0] == transferTopic {
				r.pay(log.party(1), log.party(2), new(big.Int).SetBytes(log.Data))
			}
		}
		if len(r.payments) > before {
			return
		}
	}
}

// compare uses two simulations, since a query here is an ordinary call: put
// before the plan in the same block, it could change what that does.
func (e *simulateV1) compare(ctx context.Context, queries []chain.Query) (c comparison, err error) {
	before, after := e.block(nil, queries), e.block(e.plan.steps, queries)
	if err := e.state.Batch(ctx, &before.Call, &after.Call); err != nil {
		return c, err
	}
	if c.before, err = before.answers(nil, queries); err != nil {
		return c, err
	}
	c.after, err = after.answers(e.statuses, queries)
	return c, err
}

// answers pairs the queries with the calls after the steps, which must have ended as they did before.
func (b *simulatedBlock) answers(statuses []hexutil.Uint64, queries []chain.Query) (map[chain.Query]chain.Answer, error) {
	results, err := b.results()
	if err != nil {
		return nil, err
	}
	if !slices.EqualFunc(results[:len(statuses)], statuses, func(call simulatedCall, status hexutil.Uint64) bool { return call.Status == status }) {
		return nil, errors.New("the node gave two different outcomes for it")
	}
	answers := map[chain.Query]chain.Answer{}
	for i, call := range results[len(statuses):] {
		answers[queries[i]] = queries[i].Answer(call.ReturnData, call.Status == 1)
	}
	return answers, nil
}

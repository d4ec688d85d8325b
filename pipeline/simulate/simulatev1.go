package simulate

import (
	"context"
	"errors"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/clearwatch/clearwatch/chain"
)

// simulateV1 is the engine that asks the node's eth_simulateV1.
type simulateV1 struct {
	state *chain.State
	tx    chain.CallArgs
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

func (e *simulateV1) block(calls []chain.CallArgs) *simulatedBlock {
	type block struct {
		Calls []chain.CallArgs `json:"calls"`
	}
	options := struct {
		Blocks         []block `json:"blockStateCalls"`
		TraceTransfers bool    `json:"traceTransfers"`
	}{[]block{{calls}}, true}
	b := &simulatedBlock{size: len(calls)}
	b.Call = chain.Call{Method: e.name(), Params: []any{options, e.state.Param()}, Result: &b.blocks, Executes: true}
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

func (e *simulateV1) run(ctx context.Context) (*run, error) {
	block := e.block([]chain.CallArgs{e.tx})
	if err := e.state.Batch(ctx, &block.Call); err != nil {
		return nil, err
	}
	results, err := block.results()
	if err != nil {
		return nil, err
	}
	call := results[0]
	if call.Status != 1 {
		if call.Error == nil {
			call.Error = &chain.NodeError{Message: "execution reverted"}
		}
		if len(call.ReturnData) == 0 {
			call.ReturnData = call.Error.RevertData()
		}
		return &run{failure: explain(call.ReturnData, call.Error.Message)}, nil
	}
	r := &run{
		output: call.ReturnData, gasUsed: uint64(call.GasUsed), gasPeak: uint64(max(call.GasUsed, call.MaxUsedGas)),
		logs: call.Logs, called: []common.Address{e.tx.To},
	}
	r.payments = loggedPayments(call.Logs)
	if len(r.payments) == 0 && e.tx.Value.ToInt().Sign() > 0 && e.tx.From != e.tx.To {
		return nil, errors.New("the node's simulation does not show movements of the coin")
	}
	return r, nil
}

// loggedPayments reads the logs that stand for movements of the coin. A node may
// write both kinds for one payment, so only one kind is read.
func loggedPayments(logs []eventLog) (payments []payment) {
	for _, source := range coinLoggers {
		for _, log := range logs {
			if log.Address == source && len(log.Topics) == 3 && log.Topics[0] == transferTopic {
				payments = append(payments, payment{log.party(1), log.party(2), new(big.Int).SetBytes(log.Data)})
			}
		}
		if len(payments) > 0 {
			break
		}
	}
	return payments
}

// compare uses two simulations, since a query here is an ordinary call: put
// before the transaction in the same block, it could change what that does.
func (e *simulateV1) compare(ctx context.Context, queries []chain.Query) (c comparison, err error) {
	asks := make([]chain.CallArgs, len(queries))
	for i, query := range queries {
		asks[i] = query.Args()
	}
	before, after := e.block(asks), e.block(slices.Concat([]chain.CallArgs{e.tx}, asks))
	if err := e.state.Batch(ctx, &before.Call, &after.Call); err != nil {
		return c, err
	}
	if c.before, err = before.answers(queries); err != nil {
		return c, err
	}
	c.after, err = after.answers(queries)
	return c, err
}

// answers pairs the queries with the block's last calls.
func (b *simulatedBlock) answers(queries []chain.Query) (map[chain.Query]chain.Answer, error) {
	results, err := b.results()
	if err != nil {
		return nil, err
	}
	first := len(results) - len(queries)
	if slices.ContainsFunc(results[:first], func(call simulatedCall) bool { return call.Status != 1 }) {
		return nil, errors.New("the node gave two different outcomes for it")
	}
	answers := map[chain.Query]chain.Answer{}
	for i, call := range results[first:] {
		answers[queries[i]] = chain.NewAnswer(call.ReturnData, call.Status == 1)
	}
	return answers, nil
}

package simulate

import (
	"errors"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/clearwatch/clearwatch/internal/chain"
)

// simulatedBlock is one block of a request to eth_simulateV1.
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
	callCount int
	answer    []struct {
		Calls []simulatedCall `json:"calls"`
	}
}

func newSimulateRequest(state *chain.State, blocks []simulatedBlock) *simulateRequest {
	options := struct {
		Blocks         []simulatedBlock `json:"blockStateCalls"`
		TraceTransfers bool             `json:"traceTransfers"`
	}{Blocks: blocks, TraceTransfers: true}
	r := new(simulateRequest)
	for _, block := range blocks {
		r.callCount += len(block.Calls)
	}
	r.Call = chain.Call{
		Method:   "eth_simulateV1",
		Params:   []any{options, state.Param()},
		Result:   &r.answer,
		Executes: true,
		Optional: true,
	}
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
	if len(results) != r.callCount {
		return nil, errors.New("the node's simulation is incomplete")
	}
	return results, nil
}

func (c simulatedCall) succeeded() bool { return c.Status == 1 }

// word returns one word of what the call returned.
func (c simulatedCall) word(i int) common.Hash {
	return common.Hash(c.ReturnData[i*wordSize:])
}

// frame returns the outcome as the frame of a step. It leaves the value out, since the logs have every payment.
func (c simulatedCall) frame(done step) *frame {
	top := &frame{Type: createFrame, From: done.From, Input: done.Data, Output: c.ReturnData, GasUsed: c.GasUsed, Logs: c.Logs}
	if done.To != nil {
		top.Type = callFrame
		top.To = *done.To
	}
	if c.succeeded() {
		top.payments = loggedPayments(c.Logs)
		return top
	}
	top.Error = revertedMessage
	if c.Error == nil {
		return top
	}
	if c.Error.Message != "" {
		top.Error = c.Error.Message
	}
	if len(top.Output) == 0 {
		top.Output = c.Error.RevertData()
	}
	return top
}

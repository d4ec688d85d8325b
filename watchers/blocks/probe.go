package blocks

import (
	"context"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
)

// AmpleSpan is a range of eth_getLogs with which the watcher keeps up on any chain.
const AmpleSpan = 100

// Capacity is what an endpoint offers the watcher.
type Capacity struct {
	// Span is the widest range of blocks that eth_getLogs took, up to AmpleSpan. It is zero if it took none.
	Span uint64
	// Receipts is set if eth_getBlockReceipts works. That is tried only if Span is zero.
	Receipts bool
}

// Probe asks for logs as the watcher would. A refusal is an answer, and any other fault an error.
func Probe(ctx context.Context, state *chain.State) (Capacity, error) {
	head := state.Head
	for _, span := range []uint64{AmpleSpan, 10, 1} {
		first := uint64(head.Number) - min(span-1, uint64(head.Number))
		var calls []*chain.Call
		for _, filter := range filtersFor([]common.Address{chain.QuerySender}) {
			calls = append(calls, filter.Call(first, head, new([]chain.MinedLog)))
		}
		err := state.BatchAnchored(ctx, head, calls...)
		if !chain.IsRefusal(err) {
			return Capacity{Span: span}, err
		}
	}
	err := state.BatchAnchored(ctx, head, receiptsCall(uint64(head.Number), new([]receiptLogs)))
	if chain.IsRefusal(err) {
		return Capacity{}, nil
	}
	return Capacity{Receipts: true}, err
}

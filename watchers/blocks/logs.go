package blocks

import (
	"context"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/clearwatch/clearwatch/internal/chain"
)

const (
	// widenAfter is the number of answers at the full span after which a wider one is tried.
	widenAfter = 8
	// getLogsRetryDelay is how long receipts are read before eth_getLogs is tried again.
	getLogsRetryDelay = time.Minute
	// receiptsSpan is long enough that a step's other requests take little of a public endpoint's pace.
	receiptsSpan = 8 * callsPerRequest
)

// logReader finds the watched addresses' events in the way that the endpoint allows.
type logReader struct {
	node      node
	span      uint64 // the most blocks to ask eth_getLogs for
	answered  int    // the number of answers at that span
	refusedAt time.Time
}

func (r *logReader) usesReceipts() bool { return time.Since(r.refusedAt) < getLogsRetryDelay }

func (r *logReader) caveat() string {
	if r.usesReceipts() {
		return "; eth_getLogs is refused, so the receipts of every block are read"
	}
	return ""
}

// read returns the events of up to width blocks after tip, and the last block that it covered.
func (r *logReader) read(
	ctx context.Context, filters []chain.LogFilter, tip, width uint64, head *chain.Header,
) ([]chain.MinedLog, *chain.Header, error) {
	span := r.span
	for !r.usesReceipts() {
		asked := min(width, span)
		end, err := r.node.ancestor(ctx, head, tip+asked)
		if err != nil {
			return nil, nil, err
		}
		found := make([][]chain.MinedLog, len(filters))
		var calls []*chain.Call
		for i, filter := range filters {
			calls = append(calls, filter.Call(tip+1, end, &found[i]))
		}
		err = r.node.along(ctx, end, calls...)
		switch {
		case err == nil:
			r.learn(span, asked)
			return slices.Concat(found...), end, nil
		case !chain.IsRefusal(err):
			return nil, nil, err
		case asked == 1:
			// Even one block is refused, so the cause is not the span: the node wants an address, or lacks the method.
			r.refusedAt = time.Now()
		}
		span = asked / 2
	}
	end, err := r.node.ancestor(ctx, head, tip+min(width, receiptsSpan))
	if err != nil {
		return nil, nil, err
	}
	logs, err := r.fromReceipts(ctx, filters, tip, end)
	if err != nil && !chain.IsRateLimit(err) {
		r.refusedAt = time.Time{}
	}
	return logs, end, err
}

// learn keeps a span that was answered. It widens again, as a refusal may have had another cause.
func (r *logReader) learn(span, asked uint64) {
	if span != r.span {
		r.span = span
		r.answered = 0
	}
	if asked == r.span {
		r.answered++
	}
	if r.answered == widenAfter {
		r.span = min(r.span*2, maxRange)
		r.answered = 0
	}
}

// receiptLogs is the part of a receipt that is searched.
type receiptLogs struct{ Logs []chain.MinedLog }

func receiptsCall(number uint64, into *[]receiptLogs) *chain.Call {
	return &chain.Call{Method: "eth_getBlockReceipts", Params: []any{hexutil.Uint64(number)}, Result: into}
}

// fromReceipts asks for several blocks in a request, as the pace allows fewer requests than Base makes blocks.
// If their receipts are too large for one answer the step fails, and the next ones are shorter.
func (r *logReader) fromReceipts(
	ctx context.Context, filters []chain.LogFilter, tip uint64, end *chain.Header,
) ([]chain.MinedLog, error) {
	var logs []chain.MinedLog
	for first := tip + 1; first <= uint64(end.Number); first += callsPerRequest {
		byBlock := make([][]receiptLogs, min(callsPerRequest, uint64(end.Number)-first+1))
		var calls []*chain.Call
		for i := range byBlock {
			calls = append(calls, receiptsCall(first+uint64(i), &byBlock[i]))
		}
		if err := r.node.along(ctx, end, calls...); err != nil {
			return nil, err
		}
		for _, receipt := range slices.Concat(byBlock...) {
			for _, log := range receipt.Logs {
				if matchesAny(filters, log.Log) {
					logs = append(logs, log)
				}
			}
		}
	}
	return logs, nil
}

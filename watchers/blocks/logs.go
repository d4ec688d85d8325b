package blocks

import (
	"context"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/clearwatch/clearwatch/internal/chain"
)

const (
	widenAfter   = 8           // answers at the full span, until a wider one is tried
	receiptsTime = time.Minute // until eth_getLogs is tried again
	// receiptsSpan is long enough that a step's other requests take little of a public endpoint's pace.
	receiptsSpan = 8 * pacedRequest
)

// Events by the topic that names the owner or sender.
var (
	ownerFirst = topics(
		"Transfer(address,address,uint256)",
		"Approval(address,address,uint256)",
		"ApprovalForAll(address,address,bool)",
		"Approval(address,address,address,uint160,uint48)", // Permit2's
		"Permit(address,address,address,uint160,uint48,uint48)",
		"AuthorizationCanceled(address,bytes32)", // EIP-3009's
	)
	ownerSecond = topics(
		"TransferSingle(address,address,address,uint256,uint256)",
		"TransferBatch(address,address,address,uint256[],uint256[])",
		"UserOperationEvent(bytes32,address,address,uint256,bool,uint256,uint256)",
	)
)

func topics(signatures ...string) (hashes []common.Hash) {
	for _, signature := range signatures {
		hashes = append(hashes, crypto.Keccak256Hash([]byte(signature)))
	}
	return hashes
}

func filtersFor(watched []common.Address) []chain.LogFilter {
	var owners []common.Hash
	for _, address := range watched {
		owners = append(owners, common.BytesToHash(address[:]))
	}
	return []chain.LogFilter{
		{Addresses: watched},
		{Topics: [][]common.Hash{ownerFirst, owners}},
		{Topics: [][]common.Hash{ownerSecond, nil, owners}},
	}
}

// logReader finds the watched addresses' events in the way that the endpoint allows.
type logReader struct {
	node      node
	span      uint64 // the most blocks to ask eth_getLogs for
	answered  int    // at that span
	refusedAt time.Time
}

func (r *logReader) usesReceipts() bool { return time.Since(r.refusedAt) < receiptsTime }

func (r *logReader) caveat() string {
	if r.usesReceipts() {
		return "; eth_getLogs is refused, so the receipts of every block are read"
	}
	return ""
}

// read returns the events of up to width blocks after tip, and the last block that it covered.
func (r *logReader) read(ctx context.Context, filters []chain.LogFilter, tip, width uint64, head *chain.Header) ([]chain.MinedLog, *chain.Header, error) {
	for span := r.span; !r.usesReceipts(); {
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
		switch err := r.node.along(ctx, end, calls...); {
		case err == nil:
			r.learn(span, asked)
			return slices.Concat(found...), end, nil
		case !chain.Refused(err):
			return nil, nil, err
		case asked == 1: // so it is not the span: it wants an address, or lacks the method
			r.refusedAt = time.Now()
		}
		span = asked / 2
	}
	end, err := r.node.ancestor(ctx, head, tip+min(width, receiptsSpan))
	if err != nil {
		return nil, nil, err
	}
	logs, err := r.fromReceipts(ctx, filters, tip, end)
	if err != nil && !chain.Throttled(err) {
		r.refusedAt = time.Time{}
	}
	return logs, end, err
}

// learn keeps a span that was answered. It widens again, as a refusal may have had another cause.
func (r *logReader) learn(span, asked uint64) {
	if span != r.span {
		r.span, r.answered = span, 0
	}
	if asked == r.span {
		r.answered++
	}
	if r.answered == widenAfter {
		r.span, r.answered = min(r.span*2, maxRange), 0
	}
}

// receiptLogs is the part of a receipt that is searched.
type receiptLogs struct{ Logs []chain.MinedLog }

func receiptsCall(number uint64, into *[]receiptLogs) *chain.Call {
	return &chain.Call{Method: "eth_getBlockReceipts", Params: []any{hexutil.Uint64(number)}, Result: into}
}

// fromReceipts asks for several blocks in a request, as the pace allows fewer requests than Base makes blocks.
// If their receipts are too large for one answer the step fails, and the next ones are shorter.
func (r *logReader) fromReceipts(ctx context.Context, filters []chain.LogFilter, tip uint64, end *chain.Header) ([]chain.MinedLog, error) {
	var logs []chain.MinedLog
	for first := tip + 1; first <= uint64(end.Number); first += pacedRequest {
		byBlock := make([][]receiptLogs, min(pacedRequest, uint64(end.Number)-first+1))
		var calls []*chain.Call
		for i := range byBlock {
			calls = append(calls, receiptsCall(first+uint64(i), &byBlock[i]))
		}
		if err := r.node.along(ctx, end, calls...); err != nil {
			return nil, err
		}
		for _, receipt := range slices.Concat(byBlock...) {
			for _, log := range receipt.Logs {
				if slices.ContainsFunc(filters, func(f chain.LogFilter) bool { return f.Matches(log.Log) }) {
					logs = append(logs, log)
				}
			}
		}
	}
	return logs, nil
}

package doctor

import (
	"context"
	"fmt"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/watchers/blocks"
)

// checkCapacity says whether the block watcher could keep up on one endpoint alone.
func checkCapacity(ctx context.Context, state *chain.State, endpoint string) []Check {
	name := endpoint + " logs"
	fix := "set chains." + state.Network.Name + ".rpc to a node of your own, or to a provider's plan with higher limits"
	capacity, err := blocks.Probe(ctx, state)
	switch {
	case chain.IsRateLimit(err):
		return problem(Warning, name, "it limits its rate within a few requests, so verdicts and alerts would be late", fix)
	case err != nil:
		return problem(Warning, name, err.Error(), fix)
	case capacity.Span == 0 && !capacity.Receipts:
		return problem(Warning, name, "it answers neither the watcher's eth_getLogs nor eth_getBlockReceipts, so it shows no events", fix)
	case capacity.Span == 0:
		return problem(Warning, name, "it refuses the watcher's eth_getLogs, so the receipts of every block would be read from it", fix)
	case capacity.Span < blocks.AmpleSpan:
		detail := fmt.Sprintf("eth_getLogs took only %d blocks of %d, so catching up takes many requests", capacity.Span, blocks.AmpleSpan)
		return problem(Warning, name, detail, fix)
	default:
		return result(OK, name, "eth_getLogs takes a range of %d blocks", capacity.Span)
	}
}

package doctor

import (
	"context"
	"fmt"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/watchers/blocks"
)

// capacity says whether the block watcher could keep up on one endpoint alone.
func capacity(ctx context.Context, state *chain.State, endpoint string) []Check {
	name := endpoint + " logs"
	fix := "set chains." + state.Network.Name + ".rpc to a node of your own, or to a provider's plan with higher limits"
	offered, err := blocks.Probe(ctx, state)
	switch {
	case chain.Throttled(err):
		return trouble(Warning, name, "it limits its rate within a few requests, so verdicts and alerts would be late", fix)
	case err != nil:
		return trouble(Warning, name, err, fix)
	case offered.Span == 0 && !offered.Receipts:
		return trouble(Warning, name, "it answers neither the watcher's eth_getLogs nor eth_getBlockReceipts, so it shows no events", fix)
	case offered.Span == 0:
		return trouble(Warning, name, "it refuses the watcher's eth_getLogs, so the receipts of every block would be read from it", fix)
	case offered.Span < blocks.AmpleSpan:
		detail := fmt.Sprintf("eth_getLogs took only %d blocks of %d, so catching up takes many requests", offered.Span, blocks.AmpleSpan)
		return trouble(Warning, name, detail, fix)
	default:
		return found(OK, name, "eth_getLogs takes a range of %d blocks", offered.Span)
	}
}

// fork says nothing about a chain whose rules clearwatch knows.
func fork(state *chain.State, endpoint string) []Check {
	if state.Head.UnknownFields == "" {
		return nil
	}
	detail := fmt.Sprintf("its blocks have the fields %s, from a fork that clearwatch does not know, so no request is safe",
		state.Head.UnknownFields)
	return trouble(Warning, endpoint+" fork", detail, "upgrade clearwatch, or name the rules in chains."+state.Network.Name+".fork")
}

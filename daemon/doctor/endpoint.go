package doctor

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/watchers"
	"github.com/clearwatch/clearwatch/watchers/mempool"
)

func endpointName(index int) string { return fmt.Sprintf("rpc[%d]", index) }

// checkEndpoint asks one endpoint for its newest block. It returns exactly one check, and no state if that has failed.
func checkEndpoint(ctx context.Context, network *chain.Network, index int) (*chain.State, []Check) {
	name := endpointName(index)
	alone := *network
	alone.Endpoints = network.Endpoints[index : index+1]
	client := chain.NewClient(&alone)
	head, err := client.Head(ctx)
	if err != nil {
		label := alone.Endpoints[0].Label
		detail := strings.TrimPrefix(err.Error(), label+" of "+network.Name+": eth_getBlockByNumber: ")
		return nil, problem(Failed, name, detail, endpointFix(network, label, err))
	}
	minedAt := time.Unix(int64(head.Time), 0)
	age := max(time.Since(minedAt), 0).Round(time.Second)
	remark := ""
	if network.IsPublic() {
		remark = "; a public node, which limits its rate"
	}
	return client.At(head), result(OK, name, "chain %d, at block %d, which is %s old%s", network.ID, head.Number, age, remark)
}

func endpointFix(network *chain.Network, label string, failure error) string {
	switch {
	case network.IsPublic():
		return "check this machine's network, or set chains." + network.Name + ".rpc to a node of your own"
	case errors.Is(failure, chain.ErrWrongChain):
		return fmt.Sprintf("set %s to a node of chain %d", label, network.ID)
	default:
		return "check the node, and the URL and key in " + label
	}
}

func checkWebSocket(ctx context.Context, network *chain.Network) []Check {
	if network.WS == "" {
		return result(Off, "ws", "none is set, so the chain is polled every %s", network.Poll)
	}
	subscription, err := network.Subscribe(ctx, "newHeads")
	if err != nil {
		return problem(Warning, "ws", err.Error(), "correct chains."+network.Name+".ws, or remove it; until then the chain is polled")
	}
	subscription.Close()
	return result(OK, "ws", "it takes a subscription to new blocks")
}

// checkFork says nothing about a chain whose rules clearwatch knows.
func checkFork(state *chain.State, endpoint string) []Check {
	if state.Head.UnknownFields == "" {
		return nil
	}
	detail := fmt.Sprintf("its blocks have the fields %s, from a fork that clearwatch does not know, so no request is safe",
		state.Head.UnknownFields)
	return problem(Warning, endpoint+" fork", detail, "upgrade clearwatch, or name the rules in chains."+state.Network.Name+".fork")
}

func checkPrefetch(ctx context.Context, state *chain.State) []Check {
	means := state.PrefetchMeans(ctx)
	// Only a read shows whether the node takes overrides.
	state.Warm(ctx, chain.Reads{Accounts: []common.Address{chain.Permit2}})
	switch {
	case means == "":
		detail := "none works, so a simulation finds its state piece by piece, and a swap can take dozens of round trips"
		return problem(Warning, "prefetch", detail, "use a node that offers debug_traceCall or eth_createAccessList")
	case !state.ReadsInBulk():
		detail := fmt.Sprintf("by %s, but each slot takes a call of its own, and a swap some dozens of calls", means)
		return problem(Warning, "prefetch", detail, "use a node whose eth_call takes state overrides")
	default:
		return result(OK, "prefetch", "by %s, with many reads in one call", means)
	}
}

func (c *checker) checkMempool(ctx context.Context, client *chain.Client) []Check {
	state, detail := mempool.Probe(ctx, watchers.Chain{Client: client, Policy: &c.policy})
	switch state {
	case watchers.Watching:
		return result(OK, "mempool", "%s", detail)
	case watchers.Off:
		return result(Off, "mempool", "%s", detail)
	default:
		return problem(Warning, "mempool", detail, mempoolFix(client.Network))
	}
}

func mempoolFix(network *chain.Network) string {
	switch network.Stack.Pending {
	case chain.SequencerFeed:
		return "correct chains." + network.Name + ".feed, or remove it"
	case chain.PendingBlock:
		return "for an earlier alert, use a node that follows Flashblocks"
	default:
		return "for an earlier alert, set chains." + network.Name + ".ws to a node that offers newPendingTransactions"
	}
}

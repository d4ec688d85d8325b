package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/clearwatch/clearwatch/internal/chain"
	chainsafe "github.com/clearwatch/clearwatch/internal/chain/safe"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/metadata/attest/kaisign"
	"github.com/clearwatch/clearwatch/verdict"
	"github.com/clearwatch/clearwatch/watchers"
	"github.com/clearwatch/clearwatch/watchers/mempool"
)

// chain tries each endpoint alone, since a client would hide one that fails.
// All else is asked of the first that works.
func (e *exam) chain(ctx context.Context, network *chain.Network) []Check {
	first, cancel := context.WithTimeout(ctx, e.Patience)
	defer cancel()
	states := make([]*chain.State, len(network.Endpoints))
	var probes []probe
	for i := range network.Endpoints {
		probes = append(probes, func() (checks []Check) {
			states[i], checks = endpoint(first, network, i)
			return checks
		})
	}
	checks := together(append(probes, func() []Check { return socket(first, network) }))
	best := slices.IndexFunc(states, func(s *chain.State) bool { return s != nil })
	if best < 0 {
		return checks
	}
	for i := range states {
		if checks[i].State == Failed {
			checks[i].State = Warning // another stands in for it
		}
	}

	ctx, cancel = context.WithTimeout(ctx, e.Patience)
	defer cancel()
	state := states[best]
	state.Network.Endpoints = network.Endpoints // by which the watchers tell public nodes
	probes = []probe{func() []Check { return prefetch(ctx, state) }, func() []Check { return e.pending(ctx, state.Client) }}
	for i, reached := range states {
		if reached != nil {
			name := fmt.Sprintf("rpc[%d]", i)
			checks = append(checks, fork(reached, name)...)
			probes = append(probes, func() []Check { return capacity(ctx, reached, name) })
		}
	}
	for _, party := range e.Config.Policy.Wallets {
		if party.Safe && party.On(network.ID) {
			probes = append(probes, func() []Check { return e.safe(ctx, state.Client, party) })
		}
	}
	if e.Config.Metadata.KaiSign.ChainID == network.ID {
		probes = append(probes, func() []Check { return e.kaiSign(ctx, state) })
	}
	return append(checks, together(probes)...)
}

func endpoint(ctx context.Context, network *chain.Network, i int) (*chain.State, []Check) {
	alone := *network
	alone.Endpoints = network.Endpoints[i : i+1]
	client, name := chain.NewClient(&alone), fmt.Sprintf("rpc[%d]", i)
	head, err := client.Head(ctx)
	if err != nil {
		label := alone.Endpoints[0].Label
		fix := "check the node, and the URL and key in " + label
		if network.IsPublic() {
			fix = "check this machine's network, or set chains." + network.Name + ".rpc to a node of your own"
		} else if errors.Is(err, chain.ErrWrongChain) {
			fix = fmt.Sprintf("set %s to a node of chain %d", label, network.ID)
		}
		return nil, trouble(Failed, name, strings.TrimPrefix(err.Error(), label+" of "+network.Name+": eth_getBlockByNumber: "), fix)
	}
	age := max(time.Since(time.Unix(int64(head.Time), 0)), 0).Round(time.Second)
	whose := ""
	if network.IsPublic() {
		whose = "; a public node, which limits its rate"
	}
	return client.At(head), found(OK, name, "chain %d, at block %d, which is %s old%s", network.ID, head.Number, age, whose)
}

func socket(ctx context.Context, network *chain.Network) []Check {
	if network.WS == "" {
		return found(Off, "ws", "none is set, so the chain is polled every %s", network.Poll)
	}
	sub, err := network.Subscribe(ctx, "newHeads")
	if err != nil {
		return trouble(Warning, "ws", err, "correct chains."+network.Name+".ws, or remove it; until then the chain is polled")
	}
	sub.Close()
	return found(OK, "ws", "it takes a subscription to new blocks")
}

func prefetch(ctx context.Context, state *chain.State) []Check {
	switch means := state.PrefetchMeans(ctx); means {
	case chain.ByTracer:
		return found(OK, "prefetch", "by %s, in one round trip", means)
	case chain.ByAccessList:
		return found(OK, "prefetch", "by %s, in two round trips", means)
	default:
		return trouble(Warning, "prefetch", "none works, so a simulation reads state piece by piece, and a swap can take dozens of round trips",
			"use a node that offers debug_traceCall or eth_createAccessList")
	}
}

func (e *exam) pending(ctx context.Context, client *chain.Client) []Check {
	switch state, how := mempool.Probe(ctx, watchers.Chain{Client: client, Policy: &e.policy}); {
	case state == watchers.Watching:
		return found(OK, "mempool", "%s", how)
	case state == watchers.Off:
		return found(Off, "mempool", "%s", how)
	case client.Network.Stack.Pending == chain.SequencerFeed:
		return trouble(Warning, "mempool", how, "correct chains."+client.Network.Name+".feed, or remove it")
	case client.Network.Stack.Pending == chain.PendingBlock:
		return trouble(Warning, "mempool", how, "for an earlier alert, use a node that follows Flashblocks")
	default:
		return trouble(Warning, "mempool", how, "for an earlier alert, set chains."+client.Network.Name+".ws to a node that offers newPendingTransactions")
	}
}

func (e *exam) safe(ctx context.Context, client *chain.Client, party policy.Party) []Check {
	const name = "Safe"
	who, api := verdict.Named(party.Name, party.Address), "chains."+client.Network.Name+".safe_api"
	version, pace, err := e.safes.Probe(ctx, client, party.Address)
	switch {
	case errors.Is(err, chainsafe.ErrNoSafe) && len(party.Chains) == 0:
		return trouble(Warning, name, who+": "+err.Error(), "list the chains that it is on, under its chains")
	case errors.Is(err, chainsafe.ErrNoSafe):
		return trouble(Failed, name, who+": "+err.Error(), "check its address and chains in the config")
	case err != nil:
		return trouble(Failed, name, who+": "+err.Error(), "check "+api+" and SAFE_API_KEY")
	case client.Network.SafeAPI == "":
		return trouble(Warning, name, who+": its queue is not read, so a proposal is judged only once it executes", "set "+api)
	case pace > party.Poll:
		return trouble(Warning, name, fmt.Sprintf("%s: the Safe service's quota allows one poll in %s", who, pace.Round(time.Second)),
			"set SAFE_API_KEY to a key with a larger quota")
	default:
		return found(OK, name, "%s is version %s, and the Safe service knows it", who, verdict.Quote(string(version)))
	}
}

func (e *exam) kaiSign(ctx context.Context, state *chain.State) []Check {
	const name = "KaiSign"
	settings := e.Config.Metadata.KaiSign
	if settings.Seed != "" {
		if _, err := kaisign.LoadSeed(settings.Seed); err != nil {
			return trouble(Failed, name, err, "correct metadata.kaisign.seed")
		}
	}
	generation, err := kaisign.New(settings.Address, nil).Generation(ctx, state)
	if err != nil {
		return trouble(Failed, name, err, "give the registry's address in metadata.kaisign, or set that to off")
	}
	return found(OK, name, "the registry at %s is of generation %s", settings.Address, generation)
}

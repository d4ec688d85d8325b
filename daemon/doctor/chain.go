package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/clearwatch/clearwatch/internal/chain"
	chainsafe "github.com/clearwatch/clearwatch/internal/chain/safe"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/metadata/attest/kaisign"
	"github.com/clearwatch/clearwatch/verdict"
)

// checkChain tries each endpoint alone, since a client would hide one that fails.
// All else is asked of the first that works.
func (c *checker) checkChain(ctx context.Context, network *chain.Network) []Check {
	states, checks := c.checkConnections(ctx, network)
	firstWorking := slices.IndexFunc(states, func(state *chain.State) bool { return state != nil })
	if firstWorking < 0 {
		return checks
	}
	for i := range states {
		// An endpoint that fails is only a warning, because another stands in for it.
		if checks[i].State == Failed {
			checks[i].State = Warning
		}
	}
	for i, state := range states {
		if state != nil {
			checks = append(checks, checkFork(state, endpointName(i))...)
		}
	}
	return append(checks, c.checkFeatures(ctx, network, states, states[firstWorking])...)
}

// checkConnections is the first round. It returns the state at each endpoint's newest block, or nil where the
// endpoint fails. The checks start with one for each endpoint, in the same order.
func (c *checker) checkConnections(ctx context.Context, network *chain.Network) ([]*chain.State, []Check) {
	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	states := make([]*chain.State, len(network.Endpoints))
	var probes []probe
	for i := range network.Endpoints {
		probes = append(probes, func() []Check {
			state, checks := checkEndpoint(ctx, network, i)
			states[i] = state
			return checks
		})
	}
	probes = append(probes, func() []Check { return checkWebSocket(ctx, network) })
	probes = append(probes, func() []Check { return c.checkBundler(ctx, network) })
	checks := runAll(probes)
	return states, checks
}

// checkFeatures is the second round. It tries each working endpoint's capacity, and all else on the primary one.
func (c *checker) checkFeatures(ctx context.Context, network *chain.Network, states []*chain.State, primary *chain.State) []Check {
	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	// The watchers tell public nodes by the whole list of endpoints, so it is put back.
	primary.Network.Endpoints = network.Endpoints
	probes := []probe{
		func() []Check { return checkPrefetch(ctx, primary) },
		func() []Check { return c.checkMempool(ctx, primary.Client) },
	}
	for i, state := range states {
		if state != nil {
			probes = append(probes, func() []Check { return checkCapacity(ctx, state, endpointName(i)) })
		}
	}
	for _, party := range c.Config.Policy.Wallets {
		if party.Safe && party.On(network.ID) {
			probes = append(probes, func() []Check { return c.checkSafe(ctx, primary.Client, party) })
		}
	}
	if c.Config.Metadata.KaiSign.ChainID == network.ID {
		probes = append(probes, func() []Check { return c.checkKaiSign(ctx, primary) })
	}
	return runAll(probes)
}

func (c *checker) checkSafe(ctx context.Context, client *chain.Client, party policy.Party) []Check {
	const name = "Safe"
	safe := verdict.Named(party.Name, party.Address)
	configKey := "chains." + client.Network.Name + ".safe_api"
	version, pollInterval, err := c.safes.Probe(ctx, client, party.Address)
	switch {
	case errors.Is(err, chainsafe.ErrNoSafe) && len(party.Chains) == 0:
		return problem(Warning, name, safe+": "+err.Error(), "list the chains that it is on, under its chains")
	case errors.Is(err, chainsafe.ErrNoSafe):
		return problem(Failed, name, safe+": "+err.Error(), "check its address and chains in the config")
	case err != nil:
		return problem(Failed, name, safe+": "+err.Error(), "check "+configKey+" and SAFE_API_KEY")
	case client.Network.SafeAPI == "":
		return problem(Warning, name, safe+": its queue is not read, so a proposal is judged only once it executes", "set "+configKey)
	case pollInterval > party.Poll:
		detail := fmt.Sprintf("%s: the Safe service's quota allows one poll in %s", safe, pollInterval.Round(time.Second))
		return problem(Warning, name, detail, "set SAFE_API_KEY to a key with a larger quota")
	default:
		return result(OK, name, "%s is version %s, and the Safe service knows it", safe, verdict.Quote(string(version)))
	}
}

func (c *checker) checkKaiSign(ctx context.Context, state *chain.State) []Check {
	const name = "KaiSign"
	settings := c.Config.Metadata.KaiSign
	if settings.Seed != "" {
		if _, err := kaisign.LoadSeed(settings.Seed); err != nil {
			return problem(Failed, name, err.Error(), "correct metadata.kaisign.seed")
		}
	}
	generation, err := kaisign.New(settings.Address, nil).Generation(ctx, state)
	if err != nil {
		return problem(Failed, name, err.Error(), "give the registry's address in metadata.kaisign, or set that to off")
	}
	return result(OK, name, "the registry at %s is of generation %s", settings.Address, generation)
}

package daemon

import (
	"context"
	"os"
	"strings"

	"github.com/clearwatch/clearwatch/internal/guard"
	"github.com/clearwatch/clearwatch/watchers"
	"github.com/clearwatch/clearwatch/watchers/blocks"
	"github.com/clearwatch/clearwatch/watchers/handover"
	"github.com/clearwatch/clearwatch/watchers/lookout"
	"github.com/clearwatch/clearwatch/watchers/mempool"
	"github.com/clearwatch/clearwatch/watchers/safe"
)

// startLookout starts reading what the chain says about reservations. Every owner does that, a command too.
func (e *engine) startLookout(ctx context.Context) {
	e.lookout = &lookout.Lookout{
		Store:  e.store,
		Chains: e.chains,
		Policy: &e.policy,
		Clock:  e.clock,
		Health: e.health,
		Log:    e.log,
	}
	e.runUntilStop(ctx, e.lookout.Run)
}

// startWatchers starts the watchers of every chain. Where nothing is to be watched they rest, until a reload gives them something.
func (e *engine) startWatchers(ctx context.Context) {
	var (
		tasks  []func(context.Context)
		chains []watchers.Chain
	)
	sink := guard.Sightings{Service: e.server.Service, Chains: e.chains}
	for _, network := range e.config.Chains {
		watched := watchers.Chain{
			Client: e.chains[network.ID],
			Policy: &e.policy,
			Store:  e.store,
			Sink:   sink,
			Books:  sink,
			Passed: e.lookout.Passed,
			Health: e.health,
			Log:    e.log,
		}
		chains = append(chains, watched)
		// Until its first report, the block watcher must count as behind, and not as absent.
		e.lookout.Passed(network.ID, watchers.Progress{})
		tasks = append(tasks, func(ctx context.Context) { blocks.Run(ctx, watched) })
		tasks = append(tasks, func(ctx context.Context) { mempool.Run(ctx, watched) })
	}
	safeQueues := safe.Options{
		Chains:  chains,
		Clock:   e.clock,
		APIKey:  strings.TrimSpace(os.Getenv("SAFE_API_KEY")),
		Propose: e.server.Service.Proposed,
		Changes: e.verifier.Changes,
	}
	tasks = append(tasks, func(ctx context.Context) { safe.Run(ctx, safeQueues) })
	follower := &handover.Follower{Store: e.store, Chains: e.chains, Clock: e.clock, Log: e.log}
	e.runUntilStop(ctx, append(tasks, follower.Run)...)
}

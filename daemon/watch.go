package daemon

import (
	"context"
	"os"
	"strings"

	"github.com/clearwatch/clearwatch/internal/guard"
	"github.com/clearwatch/clearwatch/watchers"
	"github.com/clearwatch/clearwatch/watchers/blocks"
	"github.com/clearwatch/clearwatch/watchers/mempool"
	"github.com/clearwatch/clearwatch/watchers/safe"
)

// startWatchers starts them for every chain. Where nothing is to be watched they rest, until a reload gives them something.
func (e *engine) startWatchers(ctx context.Context) {
	var (
		tasks  []func(context.Context)
		chains []watchers.Chain
	)
	sink := guard.Sightings{Service: e.server.Service, Chains: e.chains}
	for _, network := range e.config.Chains {
		c := watchers.Chain{Client: e.chains[network.ID], Policy: &e.policy, Store: e.store, Sink: sink, Passed: e.lookout.Passed, Health: e.health, Log: e.log}
		chains = append(chains, c)
		tasks = append(tasks, func(ctx context.Context) { blocks.Run(ctx, c) }, func(ctx context.Context) { mempool.Run(ctx, c) })
	}
	queues := safe.Options{Chains: chains, APIKey: strings.TrimSpace(os.Getenv("SAFE_API_KEY")), Propose: e.server.Service.Proposed, Changes: e.verifier.Changes}
	e.runUntilStop(ctx, append(tasks, func(ctx context.Context) { safe.Run(ctx, queues) })...)
}

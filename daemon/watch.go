package daemon

import (
	"context"
	"os"
	"strings"
	"sync"

	"github.com/clearwatch/clearwatch/watchers"
	"github.com/clearwatch/clearwatch/watchers/blocks"
	"github.com/clearwatch/clearwatch/watchers/intents"
	"github.com/clearwatch/clearwatch/watchers/mempool"
	"github.com/clearwatch/clearwatch/watchers/safe"
)

// startWatchers starts them for every chain. Where nothing is to be watched they rest, until a reload gives them something.
func (e *engine) startWatchers(ctx context.Context) {
	life, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var (
		running sync.WaitGroup
		chains  []watchers.Chain
	)
	sink := intents.Sightings{Desk: e.server.Desk, Chains: e.chains}
	for _, network := range e.config.Chains {
		c := watchers.Chain{Client: e.chains[network.ID], Policy: &e.policy, Store: e.store, Sink: sink, Health: e.health, Log: e.log}
		chains = append(chains, c)
		running.Go(func() { blocks.Run(life, c) })
		running.Go(func() { mempool.Run(life, c) })
	}
	running.Go(func() {
		safe.Run(life, safe.Options{Chains: chains, APIKey: strings.TrimSpace(os.Getenv("SAFE_API_KEY")), Propose: e.server.Desk.Proposed})
	})
	e.onStopDo(func() {
		cancel()
		running.Wait()
	})
}

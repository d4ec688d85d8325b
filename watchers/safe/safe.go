// Package safe watches the queues of Safes at the Safe Transaction Service.
//
// The service is believed only about what is waiting. Nonces and versions come
// from the chain, and every hash is computed again. A proposal is reported many
// times, since what it would do changes with the chain.
package safe

import (
	"context"
	"time"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/clock"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
	"github.com/clearwatch/clearwatch/watchers"
)

// Options are what Run works with.
type Options struct {
	Chains []watchers.Chain
	Clock  *clock.Clock
	// APIKey is empty if there is none.
	APIKey string
	// Propose judges a proposal. It must bear being asked again.
	Propose func(ctx context.Context, proposal verdict.Request, queue job.Queue) (json.RawMessage, error)
	// Changes moves on when a contract or descriptor has changed, so that all is judged again. It may be nil.
	Changes func() uint64
}

// reloadInterval is how soon a reload of the policy is noticed.
const reloadInterval = 250 * time.Millisecond

// Run watches every Safe of every chain until ctx ends. It takes all chains at
// once because they share the service's quota.
func Run(ctx context.Context, options Options) {
	s := &supervisor{Options: options, quotas: map[string]*quota{}, watches: map[safeID]*watch{}}
	for ctx.Err() == nil {
		s.stopOutdated()
		for _, w := range s.addMissing() {
			ctx, cancel := context.WithCancel(ctx)
			done := make(chan struct{})
			w.stop = func() {
				cancel()
				<-done
			}
			go func() {
				defer close(done)
				w.run(ctx)
			}()
		}
		clock.Sleep(ctx, reloadInterval)
	}
	for _, w := range s.watches {
		w.stop()
	}
}

package daemon

import (
	"context"
	"time"

	"github.com/clearwatch/clearwatch/internal/clock"
)

// pruneInterval is by the guard's clock, which is looked at every second.
const pruneInterval = 10 * time.Minute

// applyRetention drops old verdicts. Only the daemon does, since a command may be run with a config that is not the operator's usual one.
func (e *engine) applyRetention(ctx context.Context) {
	var lastAt time.Time
	for clock.Sleep(ctx, time.Second) {
		now := e.clock.Now()
		if now.Sub(lastAt).Abs() < pruneInterval {
			continue
		}
		lastAt = now
		dropped, err := e.store.Prune(ctx, e.identity, e.config.Retention, now)
		if dropped > 0 {
			e.log.Info("retention has dropped old verdicts", "count", dropped)
		}
		if err != nil && ctx.Err() == nil {
			e.log.Error("retention could not drop all old verdicts", "err", err)
		}
	}
}

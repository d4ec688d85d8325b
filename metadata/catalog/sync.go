package catalog

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/robfig/cron/v3"

	"github.com/clearwatch/clearwatch/internal/schedule"
	"github.com/clearwatch/clearwatch/metadata/registry"
)

// ErrOff is the error of a sync that has no source.
var ErrOff = errors.New("the registry is off")

// seedTime is how long a first use waits for another process's sync.
const seedTime = 10 * time.Second

// Sync replaces the registry's copy, and puts the new one in use. A failure
// leaves the old one. Syncs take turns, across processes too.
func (c *Catalog) Sync(ctx context.Context) (registry.Report, error) {
	return c.SyncFrom(ctx, c.registry.source)
}

// SyncFrom is [Catalog.Sync] from another source, whose copy stands in for the
// configured one's until the next sync.
func (c *Catalog) SyncFrom(ctx context.Context, source string) (registry.Report, error) {
	return c.sync(ctx, c.registry, source)
}

// SyncKaiSignFrom is [Catalog.SyncFrom] for the copy of KaiSign's descriptors.
func (c *Catalog) SyncKaiSignFrom(ctx context.Context, source string) (registry.Report, error) {
	return c.sync(ctx, c.kaiSign, source)
}

func (c *Catalog) sync(ctx context.Context, m *mirror, source string) (registry.Report, error) {
	if source == "" {
		return registry.Report{}, ErrOff
	}
	report, err := m.sync(ctx, source, m.dir)
	if err == nil {
		err = os.WriteFile(m.stampPath(), m.stamp(), 0o600)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.readCopies()
	m.failure = err
	return report, err
}

// Run syncs each source on a schedule until ctx ends. It starts with a sync if
// there is no copy, the source has changed, or a run fell due since the last
// sync. After a failure it tries again sooner.
func (c *Catalog) Run(ctx context.Context, when cron.Schedule) {
	c.eachMirror(func(m *mirror) {
		pace := &backoff.ExponentialBackOff{
			InitialInterval:     c.firstRetry,
			RandomizationFactor: 0.2,
			Multiplier:          2,
			MaxInterval:         time.Hour,
		}
		schedule.Job{
			Schedule: when,
			Last:     c.currentSince(m),
			Do: func(ctx context.Context) time.Duration {
				if !c.syncAndLog(ctx, m) {
					return pace.NextBackOff()
				}
				pace.Reset()
				return 0
			},
			Planned: func(next time.Time) {
				c.mu.Lock()
				defer c.mu.Unlock()
				m.nextSync = next
			},
		}.Run(ctx)
	})
}

// seed makes the first copy of a source that needs no download.
func (c *Catalog) seed(m *mirror) {
	if _, local := registry.LocalPath(m.source); local && c.currentSince(m).IsZero() {
		ctx, cancel := context.WithTimeout(context.Background(), seedTime)
		defer cancel()
		c.syncAndLog(ctx, m)
	}
}

func (c *Catalog) syncAndLog(ctx context.Context, m *mirror) (ok bool) {
	report, err := c.sync(ctx, m, m.source)
	if err == nil {
		c.options.Log.Info("synced descriptors", "source", m.name, "descriptors", report.Descriptors, "refused", len(report.Problems))
	} else if !errors.Is(err, context.Canceled) {
		c.options.Log.Warn("the synced copy stays as it was", "source", m.name, "err", err)
	}
	return err == nil
}

// currentSince returns the time of the last sync. It is zero if there is no
// usable copy, or another source was configured then.
func (c *Catalog) currentSince(m *mirror) time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.readCopies()
	if stamp, _ := os.ReadFile(m.stampPath()); string(stamp) != string(m.stamp()) {
		return time.Time{}
	}
	return m.syncedAt
}

package catalog

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/clearwatch/clearwatch/metadata/registry"
)

// ErrOff is the error of a sync that has no source.
var ErrOff = errors.New("the registry is off")

// seedTime is how long a first use waits for another process's sync.
const seedTime = 10 * time.Second

// Sync replaces the registry's copy, and puts the new one in use. A failure
// leaves the old one. Syncs take turns, across processes too.
func (c *Catalog) Sync(ctx context.Context) (registry.Report, error) {
	return c.SyncFrom(ctx, c.options.Source)
}

// SyncFrom is [Catalog.Sync] from another source, whose copy stands in for the
// configured one's until the next sync.
func (c *Catalog) SyncFrom(ctx context.Context, source string) (registry.Report, error) {
	if source == "" {
		return registry.Report{}, ErrOff
	}
	report, err := registry.Sync(ctx, source, c.options.Dir)
	if err == nil {
		err = os.WriteFile(c.stampPath(), c.stamp(), 0o600)
	}
	// A URL that lacks its scheme is taken for a path, and may still hold a secret.
	if failure, ok := errors.AsType[*fs.PathError](err); ok && failure.Path == source {
		err = fmt.Errorf("sync the registry: open its source: %w", failure.Err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.refresh()
	c.failure = err
	return report, err
}

// Run syncs on a schedule until ctx ends. It starts with a sync if there is no
// copy, the source has changed, or a run fell due since the last sync.
func (c *Catalog) Run(ctx context.Context, schedule cron.Schedule) {
	if c.options.Source == "" {
		return
	}
	defer c.plan(time.Time{})
	var next time.Time
	if last := c.currentSince(); !last.IsZero() {
		next = schedule.Next(last.Local()) // a schedule is read in the zone of the time it is given
	}
	for {
		if next.Before(time.Now()) {
			c.plan(schedule.Next(time.Now()))
			c.syncAndLog(ctx)
			next = schedule.Next(time.Now())
		}
		c.plan(next)
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Until(next)):
		}
	}
}

func (c *Catalog) plan(next time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.nextSync = next.UTC()
}

// seed makes the first copy of a source that needs no download.
func (c *Catalog) seed() {
	if _, local := registry.LocalPath(c.options.Source); local && c.currentSince().IsZero() {
		ctx, cancel := context.WithTimeout(context.Background(), seedTime)
		defer cancel()
		c.syncAndLog(ctx)
	}
}

func (c *Catalog) syncAndLog(ctx context.Context) {
	report, err := c.Sync(ctx)
	if err == nil {
		c.options.Log.Info("synced the registry", "descriptors", report.Descriptors, "refused", len(report.Problems))
	} else if !errors.Is(err, context.Canceled) {
		c.options.Log.Warn("the registry's copy stays as it was", "err", err)
	}
}

// currentSince returns the time of the last sync. It is zero if there is no
// usable copy, or another source was configured then.
func (c *Catalog) currentSince() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.refresh()
	if stamp, _ := os.ReadFile(c.stampPath()); string(stamp) != string(c.stamp()) {
		return time.Time{}
	}
	return c.copy.syncedAt
}

// stamp stands for the configured source, whose URL may hold a secret.
func (c *Catalog) stamp() []byte {
	return fmt.Appendf(nil, "%x\n", sha256.Sum256([]byte(c.options.Source)))
}

func (c *Catalog) stampPath() string { return filepath.Join(c.options.Dir, "source.sha256") }

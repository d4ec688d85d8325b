package daemon

import (
	"context"
	"log/slog"

	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/config"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/metadata/ofac"
)

// OFACList returns a home's copy of the OFAC list, or nil if that is off. The caller need not own the home.
func OFACList(h home.Home, cfg *config.Config, log *slog.Logger) *ofac.List {
	if len(cfg.Metadata.OFAC) == 0 {
		return nil
	}
	return &ofac.List{Sources: cfg.Metadata.OFAC, Path: h.OFACPath(), Log: log}
}

// openOFACList puts the list in force. Until there is a copy it is empty, which the rules report.
func (e *engine) openOFACList(ctx context.Context) {
	e.ofac = OFACList(e.home, e.config, e.log)
	if e.ofac == nil {
		return
	}
	e.watchlist.EnforceOFAC(nil)
	e.ofac.Enforce = e.watchlist.EnforceOFAC
	e.ofac.Load(ctx)
}

// startOFACSync keeps the list fresh until stop.
func (e *engine) startOFACSync(ctx context.Context) {
	schedule := e.config.Metadata.Sync
	if e.ofac != nil && schedule != nil {
		e.runUntilStop(ctx, func(ctx context.Context) { e.ofac.Run(ctx, schedule) })
	}
}

// latestPolicy returns the policy in force, after taking in any list that another process has synced.
// Each job is stamped with its hash, so the first request after a sync already goes by the new list.
func (e *engine) latestPolicy() *policy.Policy {
	if e.ofac != nil {
		e.ofac.Refresh()
	}
	return e.policy.Load()
}

package daemon

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/config"
	"github.com/clearwatch/clearwatch/metadata/catalog"
)

// OpenCatalog opens a home's descriptors. The caller need not own the home.
func OpenCatalog(h home.Home, cfg *config.Config, log *slog.Logger) (*catalog.Catalog, error) {
	descriptors, err := catalog.Open(catalog.Options{
		Dirs:    cfg.Metadata.Dirs,
		Source:  cfg.Metadata.Registry,
		KaiSign: cfg.Metadata.KaiSign.Descriptors,
		Dir:     h.RegistryDir(),
		Log:     log,
	})
	if err != nil {
		return nil, fmt.Errorf("%w; check metadata.dirs and KAISIGN_METADATA_DIR", err)
	}
	return descriptors, nil
}

// startCatalog loads the descriptors, and keeps the synced copies fresh until stop.
func (e *engine) startCatalog(ctx context.Context) {
	e.catalog.Load()
	if schedule := e.config.Metadata.Sync; schedule != nil {
		e.runUntilStop(ctx, func(ctx context.Context) { e.catalog.Run(ctx, schedule) })
	}
}

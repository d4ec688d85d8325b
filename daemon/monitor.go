package daemon

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/clearwatch/clearwatch/daemon/metrics"
	"github.com/clearwatch/clearwatch/pipeline"
	"github.com/clearwatch/clearwatch/verdict"
)

const (
	// probeInterval keeps callers, who need no token, from making the disk busy.
	probeInterval = time.Second
	probeTimeout  = 3 * time.Second
)

// addMonitoring gives the server its metrics and its readiness. Readiness does not depend on
// any node, because without one the guard still answers, with review.
func (e *engine) addMonitoring(stages *pipeline.Pipeline) {
	probe := func(ctx context.Context) error {
		_, queuesErr := stages.Depths(ctx)
		return errors.Join(queuesErr, stages.CheckWorkers(), e.store.Writable(), e.store.CheckSpace(e.config.Storage.MinFree))
	}
	state := &readiness{probe: probe, closing: e.closing, log: e.log}
	e.server.Ready = state.isReady
	budgets := func(ctx context.Context) (verdict.Budgets, error) { return e.server.Service.BudgetRows(ctx, nil, 0) }
	sources := metrics.Sources{Status: e.currentStatus, Depths: stages.Depths, Ready: state.isReady, Budgets: budgets}
	e.server.Metrics = e.metrics.Handler(sources, e.log)
}

// readiness says whether a request would get a verdict, and tells only the log why not.
type readiness struct {
	probe   func(context.Context) error
	closing <-chan struct{}
	log     *slog.Logger

	// flight runs one refresh at a time, so it also guards probedAt and failure.
	flight   singleflight.Group
	probedAt time.Time
	failure  error
}

func (r *readiness) isReady() bool {
	select {
	case <-r.closing:
		return false
	default:
	}
	refreshed := r.flight.DoChan("", func() (any, error) { return nil, r.refresh() })
	select {
	case result := <-refreshed:
		return result.Err == nil
	case <-time.After(probeTimeout):
		// A disk that hangs would otherwise hold the caller for ever.
		return false
	}
}

func (r *readiness) refresh() error {
	if time.Since(r.probedAt) < probeInterval {
		return r.failure
	}
	ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
	defer cancel()
	failure := r.probe(ctx)
	if failure != nil && r.failure == nil {
		r.log.Error("clearwatch is not ready", "err", failure)
	} else if failure == nil && r.failure != nil {
		r.log.Info("clearwatch is ready again")
	}
	r.failure = failure
	r.probedAt = time.Now()
	return failure
}

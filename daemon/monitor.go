package daemon

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/clearwatch/clearwatch/daemon/metrics"
	"github.com/clearwatch/clearwatch/pipeline"
)

const (
	// probeGap keeps callers, who need no token, from making the disk busy.
	probeGap  = time.Second
	probeTime = 3 * time.Second
)

// monitor gives the server its metrics and its readiness. No node is part of
// that: without one the guard still answers, with review.
func (e *engine) monitor(stages *pipeline.Pipeline) {
	r := &readiness{closing: e.closing, log: e.log, probe: func(ctx context.Context) error {
		_, err := stages.Depths(ctx)
		return errors.Join(err, stages.Attended(), e.store.Writable(), e.store.CheckSpace(e.config.Storage.MinFree))
	}}
	e.server.Ready = r.ready
	e.server.Metrics = e.metrics.Handler(metrics.Sources{Status: e.report, Depths: stages.Depths, Ready: r.ready}, e.log)
}

// readiness says whether a request would get a verdict, and tells only the log why not.
type readiness struct {
	probe   func(context.Context) error
	closing <-chan struct{}
	log     *slog.Logger

	flight   singleflight.Group // which also guards what follows
	probedAt time.Time
	failure  error
}

func (r *readiness) ready() bool {
	select {
	case <-r.closing:
		return false
	default:
	}
	select {
	case result := <-r.flight.DoChan("", func() (any, error) { return nil, r.refresh() }):
		return result.Err == nil
	case <-time.After(probeTime): // a disk that hangs
		return false
	}
}

func (r *readiness) refresh() error {
	if time.Since(r.probedAt) < probeGap {
		return r.failure
	}
	ctx, cancel := context.WithTimeout(context.Background(), probeTime)
	defer cancel()
	failure := r.probe(ctx)
	if failure != nil && r.failure == nil {
		r.log.Error("clearwatch is not ready", "err", failure)
	} else if failure == nil && r.failure != nil {
		r.log.Info("clearwatch is ready again")
	}
	r.failure, r.probedAt = failure, time.Now()
	return failure
}

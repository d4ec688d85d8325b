package daemon

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/clearwatch/clearwatch/daemon/bus"
	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/config"
	"github.com/clearwatch/clearwatch/pipeline"
	"github.com/clearwatch/clearwatch/pipeline/job"
)

// catalogRefreshInterval bounds how often a worker whose descriptors differ from the owner's reads its folders again.
const catalogRefreshInterval = 2 * time.Second

// Worker runs stages for an owner elsewhere. It has no store, key, token or
// port, and uses its home only for the copy of the descriptor registry.
type Worker struct {
	engine       *engine
	fingerprints func() pipeline.Fingerprints

	mu             sync.Mutex
	ownerExpiry    int64 // the Expiry of the owner's last job
	catalogRefresh rate.Sometimes
}

// StartWorker joins the config's cluster. The owner need not be there yet.
func StartWorker(ctx context.Context, h home.Home, cfg *config.Config, roles Roles, log *slog.Logger) (*Worker, error) {
	worker := &Worker{
		engine:         &engine{home: h, config: cfg, cluster: cfg.Cluster, log: log},
		catalogRefresh: rate.Sometimes{Interval: catalogRefreshInterval},
	}
	if err := worker.start(ctx, roles); err != nil {
		return nil, errors.Join(err, worker.Stop())
	}
	log.Info("a clearwatch worker is running", "roles", roles)
	return worker, nil
}

// Stop hands the jobs under way to other workers.
func (w *Worker) Stop() error { return w.engine.stop() }

func (w *Worker) start(ctx context.Context, roles Roles) (err error) {
	e := w.engine
	// No job runs on the worker's own policy unless it is the owner's too.
	e.policy.Store(e.config.Policy)
	e.chains = chain.NewClients(e.config.Chains)
	e.bus, err = bus.JoinAsWorker(e.cluster, e.log)
	if err != nil {
		return err
	}
	e.onStopDo(e.bus.Stop)
	if roles.Has(job.Decode) {
		e.catalog, err = OpenCatalog(e.home, e.config, e.log)
		if err != nil {
			return err
		}
		if err := e.openAttester(); err != nil {
			return err
		}
		e.startCatalog(ctx)
	}
	options, err := e.pipelineOptions(roles)
	if err != nil {
		return err
	}
	w.fingerprints = options.Fingerprints
	options.SyncWithOwner = w.followOwner
	stages, err := pipeline.Start(ctx, options)
	if err != nil {
		return err
	}
	e.onStopDo(stages.Stop)
	return nil
}

// followOwner does what it can to match the owner's fingerprints. The pipeline then checks whether they match.
func (w *Worker) followOwner(ctx context.Context, owner pipeline.Fingerprints) {
	w.mu.Lock()
	defer w.mu.Unlock()
	own := w.fingerprints()
	if own.Policy != owner.Policy {
		if fetched := w.engine.fetchPolicy(ctx, owner.Policy); fetched != nil {
			w.engine.policy.Store(fetched)
		}
	}
	// A worker that does not decode has no attester and no catalog.
	if w.engine.attester == nil {
		return
	}
	if w.ownerExpiry != owner.Expiry {
		w.ownerExpiry = owner.Expiry
		w.engine.attester.Invalidate()
	}
	if own.Descriptors != owner.Descriptors {
		w.catalogRefresh.Do(w.engine.catalog.Refresh)
	}
}

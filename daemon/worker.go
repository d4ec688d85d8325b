package daemon

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/time/rate"

	"github.com/clearwatch/clearwatch/daemon/bus"
	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/config"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/pipeline"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/proof"
)

// A worker asks on policySubject, by its hash, for the policy in force.
const policySubject, policyTime = "stage.policy", 2 * time.Second

// Worker runs stages for an owner elsewhere. It has no store, key, token or
// port, and uses its home only for the copy of the descriptor registry.
type Worker struct {
	engine *engine
	basis  func() pipeline.Basis

	mu     sync.Mutex
	expiry int64 // the owner's, as last seen
	reread rate.Sometimes
}

// StartWorker joins the config's cluster. The owner need not be there yet.
func StartWorker(ctx context.Context, h home.Home, cfg *config.Config, roles Roles, log *slog.Logger) (*Worker, error) {
	w := &Worker{engine: &engine{home: h, config: cfg, cluster: cfg.Cluster, log: log}, reread: rate.Sometimes{Interval: 2 * time.Second}}
	if err := w.start(ctx, roles); err != nil {
		return nil, errors.Join(err, w.Stop())
	}
	log.Info("a clearwatch worker is running", "roles", roles)
	return w, nil
}

// Stop hands the jobs under way to other workers.
func (w *Worker) Stop() error { return w.engine.stop() }

func (w *Worker) start(ctx context.Context, roles Roles) (err error) {
	e := w.engine
	e.policy.Store(e.config.Policy) // no job runs on it unless it is the owner's too
	e.chains = chain.NewClients(e.config.Chains)
	if e.bus, err = bus.Join(e.cluster, true, e.log); err != nil {
		return err
	}
	e.onStopDo(e.bus.Stop)
	if roles.Has(job.Decode) {
		if e.catalog, err = OpenCatalog(e.home, e.config, e.log); err != nil {
			return err
		}
		if err := e.openAttester(); err != nil {
			return err
		}
		e.startCatalog(ctx)
	}
	options, err := e.stages(roles)
	if err != nil {
		return err
	}
	w.basis, options.Follow = options.Basis, w.follow
	stages, err := pipeline.Start(ctx, options)
	if err != nil {
		return err
	}
	e.onStopDo(stages.Stop)
	return nil
}

// follow does what it can to take on the owner's basis. The pipeline checks whether it has.
func (w *Worker) follow(ctx context.Context, owner pipeline.Basis) {
	w.mu.Lock()
	defer w.mu.Unlock()
	e, own := w.engine, w.basis()
	if own.Policy != owner.Policy {
		if current := e.fetchPolicy(ctx, owner.Policy); current != nil {
			e.policy.Store(current)
		}
	}
	if e.attester == nil {
		return
	}
	if w.expiry != owner.Expiry {
		w.expiry = owner.Expiry
		e.attester.Expire()
	}
	if own.Descriptors != owner.Descriptors {
		w.reread.Do(e.catalog.Refresh)
	}
}

// fetchPolicy returns nil unless the owner answers with the policy that has this hash.
func (e *engine) fetchPolicy(ctx context.Context, hash string) *policy.Policy {
	ctx, cancel := context.WithTimeout(ctx, policyTime)
	defer cancel()
	answer, err := e.bus.Stages.RequestWithContext(ctx, policySubject, []byte(hash))
	p := new(policy.Policy)
	if err != nil || json.Unmarshal(answer.Data, p) != nil {
		return nil
	}
	if p.Hash, err = proof.Hash(p); err != nil || p.Hash != hash {
		return nil
	}
	e.log.Info("took on the owner's policy", "policyHash", hash)
	return p
}

// joinAsOwner connects to the cluster, and offers workers the policy.
func (e *engine) joinAsOwner() (err error) {
	if e.bus, err = bus.Join(e.cluster, false, e.log); err != nil {
		return err
	}
	e.onStopDo(e.bus.Stop)
	// Two owners would each drop the other's jobs.
	if _, err := e.bus.Stages.Request(policySubject, nil, policyTime); err == nil {
		return errors.New("another clearwatch signs for this NATS account; start this one with --roles verify,decode,simulate, or give it an account of its own")
	}
	_, err = e.bus.Stages.Subscribe(policySubject, func(question *nats.Msg) {
		var answer []byte
		if current := e.policy.Load(); current.Hash == string(question.Data) {
			answer, _ = json.Marshal(current) // as it was for its hash
		}
		_ = question.Respond(answer) // a worker that gets none takes no job
	})
	if err != nil {
		return fmt.Errorf("offer workers the policy: %w", pipeline.Plain(err))
	}
	return nil
}

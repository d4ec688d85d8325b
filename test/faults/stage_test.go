//go:build linux

package faults

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	json "github.com/go-json-experiment/json/v1"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/clearwatch/clearwatch/daemon"
	"github.com/clearwatch/clearwatch/daemon/bus"
	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/config"
	"github.com/clearwatch/clearwatch/internal/devnet"
	"github.com/clearwatch/clearwatch/internal/guard"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/pipeline"
	"github.com/clearwatch/clearwatch/pipeline/decode"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/pipeline/sign"
	"github.com/clearwatch/clearwatch/pipeline/simulate"
	"github.com/clearwatch/clearwatch/pipeline/verify"
	"github.com/clearwatch/clearwatch/proof"
	"github.com/clearwatch/clearwatch/store"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// No message is known to crash a stage, and the daemon has no switch for it. So the real stages run in this
// process, each behind a wrapper that panics on some notes. A daemon then takes their home over, and is checked.
func TestStagesThatCrash(t *testing.T) {
	t.Parallel()
	r := newRig(t, t.TempDir(), "")
	gt.Must(t, r.home.Establish(func(key ed25519.PrivateKey) error {
		return store.Create(r.home.StorePath(), proof.NewIdentity(key).DID())
	}))
	service, stop := r.crashingService()
	over := func(ctx context.Context, key string, input []byte) (json.RawMessage, error) {
		headerOf := func(header string) string { return map[string]string{guard.KeyHeader: key}[header] }
		return service.Check(guard.WithCaller(ctx, headerOf), input)
	}
	var callers sync.WaitGroup
	for caller := range 8 {
		random := seededRandom(t, caller)
		callers.Go(func() {
			for range sized(10, 100) {
				r.crashAStage(over, random)
			}
		})
	}
	callers.Wait()
	stop()

	stopped := time.Now()
	r.start()
	r.load()
	r.check("stages that crash", stopped)
}

// crashAStage has a stage panic on one request, and wants the next requests to be judged as usual.
func (r *rig) crashAStage(over transport, random *rand.Rand) {
	stage := job.Stages[random.IntN(len(job.Stages))]
	// The request is harmless, but one that was not fully checked must not be safe.
	note := r.newNote(bad + " " + stage + []string{" before", " after"}[random.IntN(2)])
	if stage == job.Verify && random.IntN(2) == 0 {
		note = r.newNote(bad + " aside")
	}
	v, err := r.ask(r.Context(), over, note, harmless)
	failsClosed := err == nil && v.Has("simulation-failed")
	if stage == job.Sign {
		failsClosed = errors.Is(err, pipeline.ErrUnavailable)
	}
	if !failsClosed {
		r.Errorf("%s: got %+v, %v", note, v, err)
	}
	if v, err := r.ask(r.Context(), over, r.newNote(good), harmless); err != nil || v.Decision != verdict.Safe {
		r.Errorf("after %s: got %+v, %v", note, v, err)
	}
	payment := gt.Call(capped(0), transfer, friend, devnet.Units(1, 6))
	if _, err := r.ask(r.Context(), over, r.newNote(capping), payment); err != nil {
		r.Errorf("after %s: %v", note, err)
	}
}

// crashing panics before or after a stage's work, if the job's note says so.
func crashing(name string, run func(context.Context, *job.Job) error) func(context.Context, *job.Job) error {
	return func(ctx context.Context, j *job.Job) error {
		if !strings.Contains(j.Note, name) {
			return run(ctx, j)
		}
		if strings.Contains(j.Note, "after") {
			// What the stage has found by then must count for nothing.
			_ = run(ctx, j)
		}
		panic(fmt.Sprint("the note says ", j.Note))
	}
}

// crashingAside panics in a goroutine that a stage has started.
func crashingAside(_ context.Context, _ *chain.State, j *job.Job, _ chain.Hint, _ chain.Reads) {
	if strings.Contains(j.Note, "aside") {
		panic(j.Note)
	}
}

func (r *rig) crashingService() (_ *guard.Service, stop func()) {
	quiet := slog.New(slog.DiscardHandler)
	cfg, err := config.Load(r.home.ConfigPath())
	gt.Must(r, err)
	catalog, err := daemon.OpenCatalog(r.home, cfg, quiet)
	gt.Must(r, err)
	key, err := r.home.Key()
	gt.Must(r, err)
	identity := proof.NewIdentity(key)
	chains := chain.NewClients(cfg.Chains)
	current := new(policy.Current)
	current.Store(cfg.Policy)
	db, err := store.Open(r.home.StorePath(), identity.DID())
	gt.Must(r, err)
	broker, err := bus.Start(bus.Options{Dir: r.TempDir(), Log: quiet})
	gt.Must(r, err)
	js, err := jetstream.New(broker.Stages)
	gt.Must(r, err)

	signer := sign.Start(sign.Options{Store: db, Identity: identity, Policy: current, Chains: chains, Log: quiet})
	stages, err := pipeline.Start(r.Context(), pipeline.Options{
		JetStream: js, Log: quiet,
		Verify:   crashing(job.Verify, verify.Stage{Chains: chains, Warm: crashingAside}.Run),
		Decode:   crashing(job.Decode, decode.Stage{Chains: chains, Policy: current, Catalog: catalog}.Run),
		Simulate: crashing(job.Simulate, simulate.Stage{Chains: chains, Policy: current}.Run),
		Sign: func(j *job.Job) (json.RawMessage, error) {
			if strings.Contains(j.Note, job.Sign) {
				panic(j.Note)
			}
			return signer.Sign(j)
		},
	})
	gt.Must(r, err)
	return guard.New(guard.Options{Chains: cfg.Chains, Policy: current, Pipeline: stages, Store: db}), func() {
		stages.Stop()
		signer.Stop()
		broker.Stop()
		gt.Must(r, db.Close())
	}
}

// Package daemon builds the guard from its parts, and starts and stops them in order.
//
// One process at a time owns a home and runs the engine. Run does so for good,
// and opens ports. A Guest does so only while nobody else does.
package daemon

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/clearwatch/clearwatch/daemon/a2a"
	"github.com/clearwatch/clearwatch/daemon/api"
	"github.com/clearwatch/clearwatch/daemon/bus"
	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/daemon/metrics"
	"github.com/clearwatch/clearwatch/daemon/notify"
	"github.com/clearwatch/clearwatch/internal/authority"
	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/clock"
	"github.com/clearwatch/clearwatch/internal/config"
	"github.com/clearwatch/clearwatch/internal/guard"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/internal/preflight"
	"github.com/clearwatch/clearwatch/mcp"
	"github.com/clearwatch/clearwatch/metadata/attest"
	"github.com/clearwatch/clearwatch/metadata/catalog"
	"github.com/clearwatch/clearwatch/pipeline"
	"github.com/clearwatch/clearwatch/pipeline/sign"
	"github.com/clearwatch/clearwatch/proof"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/watchers"
	"github.com/clearwatch/clearwatch/watchers/lookout"
	"github.com/clearwatch/clearwatch/watchers/reverify"
)

// drainTime is longer than a request can be in the pipeline.
const drainTime = 30 * time.Second

// engine is the guard's working parts, in the process that owns the home.
type engine struct {
	home   home.Home
	config *config.Config
	log    *slog.Logger
	clock  *clock.Clock
	// Only run sets these. A command has its own queues, and runs every stage.
	natsListen string
	cluster    *bus.Cluster
	roles      Roles

	identity  *proof.Identity
	store     *store.Store
	notifier  *notify.Notifier
	bus       *bus.Bus
	chains    chain.Clients
	catalog   *catalog.Catalog
	attester  *attest.Checker
	verifier  *reverify.Verifier
	health    *watchers.Health
	lookout   *lookout.Lookout
	metrics   *metrics.Metrics
	authority *authority.Authority
	watchlist *authority.Watchlist
	policy    policy.Current
	closing   chan struct{}
	server    *api.Server
	status    api.Status // the part that does not change

	stops []func() error
}

// onStop adds a step to stop, which runs them last to first.
func (e *engine) onStop(stop func() error) { e.stops = append(e.stops, stop) }

func (e *engine) onStopDo(stop func()) {
	e.onStop(func() error {
		stop()
		return nil
	})
}

// runUntilStop gives each task a goroutine, and a context that ends at stop.
func (e *engine) runUntilStop(ctx context.Context, tasks ...func(context.Context)) {
	life, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	for _, task := range tasks {
		running.Go(func() { task(life) })
	}
	e.onStopDo(func() {
		cancel()
		running.Wait()
	})
}

func (e *engine) stop() (err error) {
	if e.closing != nil && e.stops != nil {
		close(e.closing)
	}
	for _, stop := range slices.Backward(e.stops) {
		err = errors.Join(err, stop())
	}
	e.stops = nil
	return err
}

// start builds the parts that every owner needs. On an error the caller still calls stop.
func (e *engine) start(ctx context.Context) (err error) {
	e.closing = make(chan struct{})
	if e.catalog, err = OpenCatalog(e.home, e.config, e.log); err != nil {
		return err
	}
	tokens, err := e.home.Tokens()
	if err != nil {
		return err
	}
	e.store, e.identity, err = openStore(e.home)
	if err != nil {
		return err
	}
	e.onStop(e.store.Close)
	e.store.SignAlertsWith(e.identity)
	if err := e.openAuthority(); err != nil {
		return err
	}
	e.health = &watchers.Health{Store: e.store, Log: e.log}
	// A command opens the outboxes too, so that a new target is owed the alerts that it raises.
	if e.notifier, err = notify.Open(e.store, e.config.Notify, e.config.Chains, Version, e.log); err != nil {
		return err
	}

	if err := e.openBus(tokens); err != nil {
		return err
	}
	e.chains = chain.NewClients(e.config.Chains)
	if err := e.openAttester(); err != nil {
		return err
	}
	e.metrics = metrics.New(e.chains)
	e.lookout = &lookout.Lookout{Store: e.store, Chains: e.chains, Policy: &e.policy, Clock: e.clock, Health: e.health, Log: e.log}
	e.runUntilStop(ctx, e.lookout.Run)
	stages, err := e.startPipeline(ctx)
	if err != nil {
		return err
	}
	service := guard.New(guard.Options{
		Chains: e.config.Chains, Policy: &e.policy, Pipeline: stages, Store: e.store,
		Clock: e.clock, Storage: e.config.Storage, Closing: e.closing,
	})
	e.verifier = e.newVerifier(service)
	previewer := preflight.Previewer{Service: service, Chains: e.chains}
	tools := mcp.Guard{Service: service, Previewer: previewer, Verifier: e.verifier, Status: e.reportJSON, Store: e.store, Identity: e.identity, Authority: e.authority, Watchlist: e.watchlist}
	e.server = &api.Server{
		Access: api.NewAccess(tokens, e.config.RateLimit), Service: service, Verifier: e.verifier, Store: e.store, Signer: e.identity.DID(),
		MCP: mcp.Handler(tools, Version, e.log), Status: e.report, Log: e.log, Authority: e.authority, Watchlist: e.watchlist,
		A2A: &a2a.Agent{Previewer: previewer, Store: e.store, Identity: e.identity, Version: Version, Log: e.log},
	}
	e.server.Proceed = e.proceed
	e.monitor(stages)
	return nil
}

func (e *engine) openBus(tokens map[home.Role]string) (err error) {
	if e.cluster != nil {
		return e.joinAsOwner()
	}
	e.bus, err = bus.Start(bus.Options{
		Dir: e.home.NATSDir(), Listen: e.natsListen, Log: e.log,
		AgentToken: tokens[home.Agent], SubscriberToken: tokens[home.Subscriber],
	})
	if err == nil {
		e.onStopDo(e.bus.Stop)
	}
	return err
}

func (e *engine) startPipeline(ctx context.Context) (*pipeline.Pipeline, error) {
	signer := sign.Start(sign.Options{
		Store: e.store, Identity: e.identity, Policy: &e.policy, Chains: e.chains, Lookout: e.lookout,
		Clock: e.clock, Version: Version, Log: e.log, Observe: e.metrics.Verdict,
	})
	e.onStopDo(signer.Stop)
	e.status = api.Status{Version: Version, DID: e.identity.DID(), StartedAt: time.Now().UTC().Truncate(time.Second)}

	options, err := e.stages(e.roles)
	if err != nil {
		return nil, err
	}
	options.Sign, options.Observe = signer.Sign, e.metrics.Stage
	stages, err := pipeline.Start(ctx, options)
	if err != nil {
		return nil, err
	}
	e.onStopDo(stages.Stop)
	return stages, nil
}

// serve answers on a listener until stop, which lets requests under way finish.
func (e *engine) serve(listener net.Listener, handler http.Handler) {
	server := &http.Server{
		Handler: handler, ErrorLog: slog.NewLogLogger(e.log.Handler(), slog.LevelWarn),
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, IdleTimeout: 2 * time.Minute,
	}
	served := make(chan error, 1)
	go func() { served <- server.Serve(listener) }()
	e.onStop(func() error {
		ctx, cancel := context.WithTimeout(context.Background(), drainTime)
		defer cancel()
		if server.Shutdown(ctx) != nil {
			_ = server.Close() // what is left is not waiting for a verdict
		}
		if err := <-served; !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
}

// serveSocket opens the home's socket to other commands.
func (e *engine) serveSocket(handler http.Handler) error {
	listener, err := e.home.Listen()
	if err != nil {
		return err
	}
	e.serve(listener, api.SameConfig(handler, e.config.Path))
	return nil
}

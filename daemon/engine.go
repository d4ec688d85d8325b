// Package daemon builds the guard from its parts, and starts and stops them in order.
//
// One process at a time owns a home and runs the engine. A Daemon does so for good,
// and opens ports. A LocalClient does so only while nobody else does.
package daemon

import (
	"context"
	"log/slog"

	"github.com/clearwatch/clearwatch/daemon/agents"
	"github.com/clearwatch/clearwatch/daemon/api"
	"github.com/clearwatch/clearwatch/daemon/bus"
	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/daemon/metrics"
	"github.com/clearwatch/clearwatch/daemon/notify"
	"github.com/clearwatch/clearwatch/daemon/settings"
	"github.com/clearwatch/clearwatch/internal/authority"
	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/clock"
	"github.com/clearwatch/clearwatch/internal/config"
	"github.com/clearwatch/clearwatch/internal/guard"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/metadata/attest"
	"github.com/clearwatch/clearwatch/metadata/catalog"
	"github.com/clearwatch/clearwatch/metadata/ofac"
	"github.com/clearwatch/clearwatch/pipeline/sign"
	"github.com/clearwatch/clearwatch/proof"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/watchers"
	"github.com/clearwatch/clearwatch/watchers/allowances"
	"github.com/clearwatch/clearwatch/watchers/lookout"
	"github.com/clearwatch/clearwatch/watchers/reverify"
)

// engine is the guard's working parts, in the process that owns the home.
type engine struct {
	home   home.Home
	config *config.Config
	log    *slog.Logger
	clock  *clock.Clock

	// Only clearwatch run takes these from its config and flags. A command has its own queues, and runs every stage.
	natsListen string
	cluster    *bus.Cluster
	roles      Roles

	identity   *proof.Identity
	store      *store.Store
	notifier   *notify.Notifier
	bus        *bus.Bus
	chains     chain.Clients
	catalog    *catalog.Catalog
	ofac       *ofac.List // nil if it is off, and in a worker
	attester   *attest.Checker
	verifier   *reverify.Verifier
	allowances *allowances.Lister
	health     *watchers.Health
	lookout    *lookout.Lookout
	metrics    *metrics.Metrics
	authority  *authority.Authority
	watchlist  *authority.Watchlist
	agents     *agents.Registry
	policy     policy.Current
	settings   *settings.Settings
	closing    chan struct{} // closed when stop begins
	server     *api.Server
	status     api.Status // the part that does not change

	stopSteps []func() error
}

// start builds the parts that every owner needs. On an error the caller still calls stop.
func (e *engine) start(ctx context.Context) (err error) {
	e.closing = make(chan struct{})
	e.catalog, err = OpenCatalog(e.home, e.config, e.log)
	if err != nil {
		return err
	}
	tokens, err := e.home.Tokens()
	if err != nil {
		return err
	}
	if err := e.openState(); err != nil {
		return err
	}
	if err := e.openAgents(tokens[home.Agent]); err != nil {
		return err
	}
	e.openOFACList(ctx)
	if err := e.openBus(tokens); err != nil {
		return err
	}
	e.chains = chain.NewClients(e.config.Chains)
	if err := e.openAttester(); err != nil {
		return err
	}
	e.metrics = metrics.New(e.chains)
	e.startLookout(ctx)
	stages, err := e.startPipeline(ctx)
	if err != nil {
		return err
	}
	service := guard.New(guard.Options{
		Chains:   e.config.Chains,
		Clients:  e.chains,
		Policy:   &e.policy,
		Pipeline: stages,
		Store:    e.store,
		Clock:    e.clock,
		Storage:  e.config.Storage,
		Closing:  e.closing,
		Agents:   e.agents,
		Budgets:  sign.Budgets{},
	})
	e.allowances = &allowances.Lister{Networks: e.config.Chains, Chains: e.chains, Policy: &e.policy, Store: e.store}
	e.verifier = e.newVerifier(service)
	e.settings = e.newSettings(service)
	e.server = e.newServer(service, tokens)
	e.addMonitoring(stages)
	return nil
}

// openState opens the store, and the parts that keep their state in it.
func (e *engine) openState() (err error) {
	e.store, e.identity, err = openStore(e.home, e.log)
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
	e.notifier, err = notify.Open(e.store, e.config.Notify, e.config.Chains, Version, e.log)
	return err
}

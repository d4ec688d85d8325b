package daemon

import (
	"context"
	"errors"
	"log/slog"

	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/daemon/settings"
	"github.com/clearwatch/clearwatch/internal/clock"
	"github.com/clearwatch/clearwatch/internal/config"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/watchers"
)

// Daemon is a guard that listens on its ports.
type Daemon struct {
	URL     string // the HTTP interface
	NATSURL string
	DID     string

	engine *engine
}

// Start takes the home over, from a command if one owns it, and opens the ports.
// ctx bounds only the start.
func Start(ctx context.Context, h home.Home, cfg *config.Config, log *slog.Logger) (*Daemon, error) {
	return StartWith(ctx, h, cfg, Options{Roles: job.Stages, Log: log})
}

// Options are the choices that the config file does not hold.
type Options struct {
	// Roles are the stages that this process runs. It leaves the others to workers.
	Roles Roles
	Clock *clock.Clock // nil for the machine's clock
	Log   *slog.Logger
}

// StartWith is Start with options.
func StartWith(ctx context.Context, h home.Home, cfg *config.Config, options Options) (*Daemon, error) {
	e := &engine{
		home:       h,
		config:     cfg,
		log:        options.Log,
		clock:      options.Clock,
		natsListen: cfg.NATSListen,
		cluster:    cfg.Cluster,
		roles:      options.Roles,
	}
	if err := e.startDaemon(ctx); err != nil {
		return nil, errors.Join(err, e.stop())
	}
	e.log.Info("clearwatch is running", "http", e.status.HTTP, "nats", e.status.NATS, "did", e.status.DID, "home", h)
	return &Daemon{URL: e.status.HTTP, NATSURL: e.status.NATS, DID: e.status.DID, engine: e}, nil
}

// SignIn returns a link that signs one browser in to the console.
func (d *Daemon) SignIn() string { return d.engine.server.SignIn() }

// StoreLost returns a channel that closes if the store turns out to be damaged. The process must then
// end with StoreLoss, and without Stop, which could wait for ever on a transaction that was cut off.
func (d *Daemon) StoreLost() <-chan struct{} { return d.engine.store.Lost() }

// StoreError waits for StoreLost, and says what is wrong and what to do.
func (d *Daemon) StoreError() error { return d.engine.store.Loss() }

// Watchers says how each watcher is doing.
func (d *Daemon) Watchers() []watchers.Status { return d.engine.health.Statuses() }

// Settings returns the way to reload and change the config.
func (d *Daemon) Settings() *settings.Settings { return d.engine.settings }

// Stop answers the requests under way, and then shuts everything down.
func (d *Daemon) Stop() error { return d.engine.stop() }

func (e *engine) startDaemon(ctx context.Context) error {
	unclaim, err := e.home.ClaimForDaemon(ctx)
	if err != nil {
		return err
	}
	e.onStop(unclaim)
	if err := e.takeOver(ctx); err != nil {
		return err
	}
	if err := e.start(ctx); err != nil {
		return err
	}
	// Only the daemon delivers alerts. A command leaves them in the log.
	e.notifier.Start(e.server.Service)
	e.onStopDo(e.notifier.Stop)
	e.startCatalog(ctx)
	e.startOFACSync(ctx)
	if err := e.home.RememberConfig(e.config.Path); err != nil {
		return err
	}
	if err := e.startFeeds(ctx); err != nil {
		return err
	}
	e.runUntilStop(ctx, e.watchDisk, e.applyRetention)
	if err := e.startIntents(); err != nil {
		return err
	}
	e.startWatchers(ctx)
	e.startVerifier(ctx)

	e.server.SetGate(e.newGate(e.config))
	if err := e.servePort(); err != nil {
		return err
	}
	return e.serveSocket(e.server.Routes())
}

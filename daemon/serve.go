package daemon

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/clearwatch/clearwatch/daemon/a2a"
	"github.com/clearwatch/clearwatch/daemon/api"
	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/guard"
	"github.com/clearwatch/clearwatch/internal/preflight"
	"github.com/clearwatch/clearwatch/mcp"
)

// drainTime is longer than a request can be in the pipeline.
const drainTime = 30 * time.Second

// newServer gives the HTTP routes, MCP and A2A the parts that they work on.
func (e *engine) newServer(service *guard.Service, tokens map[home.Role]string) *api.Server {
	previewer := preflight.Previewer{Service: service, Chains: e.chains}
	tools := mcp.Guard{
		Service:   service,
		Previewer: previewer,
		Verifier:  e.verifier,
		Status:    e.currentStatusJSON,
		Store:     e.store,
		Identity:  e.identity,
		Authority: e.authority,
		Watchlist: e.watchlist,
	}
	return &api.Server{
		Access:     api.NewAccess(tokens, e.agents, e.config.RateLimit),
		Service:    service,
		Verifier:   e.verifier,
		Store:      e.store,
		Signer:     e.identity.DID(),
		MCP:        mcp.Handler(tools, Version, e.log),
		A2A:        &a2a.Agent{Previewer: previewer, Store: e.store, Identity: e.identity, Version: Version, Log: e.log},
		Status:     e.currentStatus,
		Proceed:    e.proceed,
		Settings:   e.settings,
		Log:        e.log,
		Allowances: e.allowances,
		Authority:  e.authority,
		Watchlist:  e.watchlist,
	}
}

// servePort opens the daemon's TCP port, and adds its addresses to the status.
func (e *engine) servePort() error {
	listener, err := net.Listen("tcp", e.config.Listen)
	if err != nil {
		return fmt.Errorf("%w; if the port is taken, set listen in the config", err)
	}
	e.status.Daemon = true
	e.status.HTTP = urlOf(listener.Addr())
	e.status.NATS = e.bus.Address()

	listenHost, _, _ := net.SplitHostPort(e.config.Listen)
	hosts := append([]string{listenHost}, e.config.Hosts...)
	e.serve(listener, api.SameSite(e.routesWithConsole(), hosts))
	return nil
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

// serve answers on a listener until stop, which lets requests under way finish.
func (e *engine) serve(listener net.Listener, handler http.Handler) {
	server := &http.Server{
		Handler:           handler,
		ErrorLog:          slog.NewLogLogger(e.log.Handler(), slog.LevelWarn),
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       time.Minute,
		IdleTimeout:       2 * time.Minute,
	}
	served := make(chan error, 1)
	go func() { served <- server.Serve(listener) }()
	e.onStop(func() error {
		ctx, cancel := context.WithTimeout(context.Background(), drainTime)
		defer cancel()
		if err := server.Shutdown(ctx); err != nil {
			// The connections that are still open are not waiting for a verdict.
			_ = server.Close()
		}
		if err := <-served; !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
}

// urlOf names loopback for a listener on every address, which a link cannot name.
func urlOf(listening net.Addr) string {
	address := *listening.(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	return "http://" + address.String()
}

package daemon

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/clearwatch/clearwatch/daemon/api"
	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/config"
	"github.com/clearwatch/clearwatch/pipeline/job"
)

const (
	socketURL    = "http://clearwatch"
	handOverPath = "/v1/handover"
	pollTime     = 20 * time.Millisecond
)

// Guest is a command's way to the guard of a home. It uses the owner if there is
// one, and otherwise becomes the owner, at any point in its life.
type Guest struct {
	Home   home.Home
	Role   home.Role
	Config func() (*config.Config, error) // called only to become the owner
	// ConfigPath is set if the command was told which config to use. An owner with another refuses it.
	ConfigPath string
	Log        *slog.Logger

	mu     sync.Mutex
	engine *engine
	closed bool
}

// Client returns a client that goes through the guest.
func (g *Guest) Client() *api.Client { return &api.Client{URL: socketURL, Transport: g} }

// RoundTrip sends a request to the owner, and again to the next owner if that
// one goes away. The request's idempotency key keeps it to one verdict.
func (g *Guest) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set(api.ConfigHeader, url.PathEscape(g.ConfigPath))
	giveUp := time.Now().Add(drainTime + 10*time.Second)
	for {
		response, failure := askOwner(g.Home, g.Role, request)
		if failure == nil {
			return response, nil
		}
		if err := request.Context().Err(); err != nil {
			return nil, err
		}
		if time.Now().After(giveUp) {
			return nil, fmt.Errorf("the process that owns %s does not answer: %w", g.Home, failure)
		}
		if became, err := g.becomeOwner(request.Context()); err != nil {
			return nil, err
		} else if !became {
			time.Sleep(pollTime)
		}
	}
}

func (g *Guest) becomeOwner(ctx context.Context) (bool, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.closed {
		return false, net.ErrClosed
	}
	if g.engine != nil || g.Home.DaemonClaimed() {
		return false, nil
	}
	release, err := g.Home.Own()
	if errors.Is(err, home.ErrTaken) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	e := &engine{home: g.Home, log: g.Log, roles: job.Stages}
	e.onStop(release)
	if err := g.start(ctx, e); err != nil {
		return false, errors.Join(err, e.stop())
	}
	g.engine = e
	return true, nil
}

func (g *Guest) start(ctx context.Context, e *engine) (err error) {
	if e.config, err = g.Config(); err != nil {
		return err
	}
	if err := e.start(ctx); err != nil {
		return err
	}
	routes := e.server.Routes()
	routes.Handle("POST "+handOverPath, e.server.Access.Only(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		go func() { // stopping waits for this very request
			if err := g.resign(); err != nil {
				g.Log.Error("hand the home over", "err", err)
			}
		}()
	}), home.Operator))
	return e.serveSocket(routes)
}

func (g *Guest) resign() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	e := g.engine
	if g.engine = nil; e == nil {
		return nil
	}
	return e.stop()
}

// Close gives the home up, once other commands' requests under way are answered.
func (g *Guest) Close() error {
	g.mu.Lock()
	g.closed = true
	g.mu.Unlock()
	return g.resign()
}

// askOwner makes one attempt over the home's socket. It reads the whole answer,
// so that one cut off by the owner's death is a failure too.
func askOwner(h home.Home, role home.Role, original *http.Request) (*http.Response, error) {
	token, err := h.Token(role)
	if err != nil {
		return nil, err
	}
	request := original.Clone(original.Context())
	request.Header.Set("Authorization", "Bearer "+token)
	if original.GetBody != nil {
		if request.Body, err = original.GetBody(); err != nil {
			return nil, err
		}
	}
	transport := &http.Transport{
		DisableKeepAlives: true,
		DialContext:       func(ctx context.Context, _, _ string) (net.Conn, error) { return h.Dial(ctx) },
	}
	response, err := transport.RoundTrip(request)
	if err != nil || request.URL.Path == api.BackupPath { // which may not fit in memory
		return response, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, err
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, nil
}

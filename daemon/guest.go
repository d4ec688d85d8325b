package daemon

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/clearwatch/clearwatch/client"
	"github.com/clearwatch/clearwatch/daemon/api"
	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/config"
	"github.com/clearwatch/clearwatch/pipeline/job"
)

// LocalClient is a command's way to the guard of a home. It uses the owner if there is
// one, and otherwise becomes the owner, at any point in its life.
type LocalClient struct {
	Home   home.Home
	Role   home.Role
	Token  string                         // presented in the place of the role's, if it is set
	Config func() (*config.Config, error) // called only to become the owner
	// ConfigPath is set if the command was told which config to use. An owner with another refuses it.
	ConfigPath string
	Log        *slog.Logger

	mu     sync.Mutex
	engine *engine
	closed bool
}

// Client returns a client that goes through the guest.
func (g *LocalClient) Client() *client.Conn {
	return &client.Conn{URL: socketURL, HTTP: &http.Client{Transport: g}}
}

// RoundTrip sends a request to the owner, and again to the next owner if that
// one goes away. The request's idempotency key keeps it to one verdict.
func (g *LocalClient) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set(api.ConfigHeader, url.PathEscape(g.ConfigPath))
	deadline := time.Now().Add(drainTime + 10*time.Second)
	for {
		response, ownerErr := g.ask(request)
		if ownerErr == nil || errors.Is(ownerErr, errNoToken) {
			return response, ownerErr
		}
		if err := request.Context().Err(); err != nil {
			return nil, err
		}
		if time.Now().After(deadline) {
			return nil, fmt.Errorf("the process that owns %s does not answer: %w", g.Home, ownerErr)
		}
		becameOwner, err := g.becomeOwner(request.Context())
		if err != nil {
			return nil, err
		}
		if !becameOwner {
			time.Sleep(ownerRetryInterval)
		}
	}
}

// errNoToken ends a request that asking again would not help.
var errNoToken = errors.New("the home's token cannot be read")

// ask makes one attempt. It reads the role's token each time, as that may have been replaced.
func (g *LocalClient) ask(request *http.Request) (*http.Response, error) {
	if g.Token != "" {
		return askOwner(g.Home, g.Token, request)
	}
	token, err := g.Home.Token(g.Role)
	if err == nil {
		return askOwner(g.Home, token, request)
	}
	// An owner makes the missing tokens before it listens. So one that is still missing once the socket answers will stay so.
	conn, err := g.Home.Dial(request.Context())
	if err != nil {
		return nil, err
	}
	_ = conn.Close()
	token, err = g.Home.Token(g.Role)
	if err != nil {
		return nil, fmt.Errorf("%w: %w; %s", errNoToken, err, howToReplace(g.Role))
	}
	return askOwner(g.Home, token, request)
}

func howToReplace(role home.Role) string {
	if role == home.Agent {
		return "the operator can make a new one with clearwatch agents rotate agent"
	}
	return "restart the process that owns the home for a new one"
}

// becomeOwner starts the engine in this process if the home is free, and reports whether it did.
func (g *LocalClient) becomeOwner(ctx context.Context) (bool, error) {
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
	if err := g.startEngine(ctx, e); err != nil {
		return false, errors.Join(err, e.stop())
	}
	g.engine = e
	return true, nil
}

func (g *LocalClient) startEngine(ctx context.Context, e *engine) (err error) {
	e.config, err = g.Config()
	if err != nil {
		return err
	}
	if err := e.start(ctx); err != nil {
		return err
	}
	routes := e.server.Routes()
	routes.Handle("POST "+handOverPath, e.server.Access.Only(http.HandlerFunc(g.handOver), home.Operator))
	return e.serveSocket(routes)
}

// handOver gives the home up for a daemon that asks. It does so in the background, because stopping waits for this very request.
func (g *LocalClient) handOver(http.ResponseWriter, *http.Request) {
	go func() {
		if err := g.stopEngine(); err != nil {
			g.Log.Error("hand the home over", "err", err)
		}
	}()
}

func (g *LocalClient) stopEngine() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.engine == nil {
		return nil
	}
	running := g.engine
	g.engine = nil
	return running.stop()
}

// Close gives the home up, once other commands' requests under way are answered.
func (g *LocalClient) Close() error {
	g.mu.Lock()
	g.closed = true
	g.mu.Unlock()
	return g.stopEngine()
}

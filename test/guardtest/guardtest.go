// Package guardtest starts real nodes and real daemons for tests, on loopback only.
package guardtest

import (
	"io"
	"log/slog"
	"testing"
	"time"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/client"
	"github.com/clearwatch/clearwatch/daemon"
	"github.com/clearwatch/clearwatch/daemon/api"
	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/clock"
	"github.com/clearwatch/clearwatch/internal/config"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/proof"
	"github.com/clearwatch/clearwatch/verdict"
)

// Must fails the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Guard is a running daemon.
type Guard struct {
	*daemon.Daemon
	Home  home.Home
	Clock *clock.Clock
}

// Start runs a daemon in a new home until the test ends.
func Start(t testing.TB, configText string) *Guard {
	t.Helper()
	return StartIn(t, home.Home(t.TempDir()), configText)
}

// StartIn is Start for a home that exists.
func StartIn(t testing.TB, dir home.Home, configText string) *Guard {
	t.Helper()
	return StartAt(t, dir, new(clock.Clock), configText)
}

// StartAt is StartIn with a clock, which a daemon that is started again can share with the one before.
func StartAt(t testing.TB, dir home.Home, guardClock *clock.Clock, configText string) *Guard {
	t.Helper()
	cfg, err := config.Parse([]byte(withoutHold(configText)))
	Must(t, err)
	Must(t, OnlyLoopback(cfg))
	running, err := daemon.StartWith(t.Context(), dir, cfg, daemon.Options{Roles: job.Stages, Clock: guardClock, Log: Logger(t)})
	Must(t, err)
	t.Cleanup(func() { Must(t, running.Stop()) })
	guard := &Guard{Daemon: running, Home: dir, Clock: guardClock}
	guard.awaitFirstLook(t)
	return guard
}

// awaitFirstLook keeps a test's first transactions from racing the watchers' start. A node that hangs is not waited for.
func (g *Guard) awaitFirstLook(t testing.TB) {
	t.Helper()
	const watchersOfAChain = 2
	Eventually(3*time.Second, func() bool {
		var status api.Status
		answer, err := g.Client(t, home.Subscriber).Get(t.Context(), "/v1/status", nil)
		if err != nil || json.Unmarshal(answer, &status) != nil {
			// A status that cannot be read gives nothing to wait for.
			return true
		}
		return len(status.Watchers) >= watchersOfAChain*len(status.Chains)
	})
}

// Logger writes warnings to the test's output.
func Logger(t testing.TB) *slog.Logger {
	return slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
}

// Token returns a role's token.
func (g *Guard) Token(t testing.TB, role home.Role) string {
	t.Helper()
	token, err := g.Home.Token(role)
	Must(t, err)
	return token
}

// Client returns an HTTP client in a role.
func (g *Guard) Client(t testing.TB, role home.Role) *client.Conn {
	t.Helper()
	return &client.Conn{URL: g.URL, Token: g.Token(t, role)}
}

// BackUp writes a backup of the running daemon's store to w.
func (g *Guard) BackUp(t testing.TB, w io.Writer) {
	t.Helper()
	backup, err := g.Client(t, home.Operator).Stream(t.Context(), api.BackupPath, nil)
	Must(t, err)
	defer backup.Close()
	_, err = io.Copy(w, backup)
	Must(t, err)
}

// Check asks for a verdict, and verifies its proof.
func (g *Guard) Check(t testing.TB, request any) *verdict.Verdict {
	t.Helper()
	sealed, err := g.Client(t, home.Agent).Check(t.Context(), JSON(t, request))
	Must(t, err)
	doc, err := proof.Open(sealed, proof.Expect{DID: g.DID})
	Must(t, err)
	return doc.Verdict
}

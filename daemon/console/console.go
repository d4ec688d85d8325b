// Package console is the operator's web page: rendered here, with no outside asset.
//
// It decides nothing. It shows what the store holds, and passes the operator's word
// to the same service as the command line does. No token opens it: only a one-time link.
package console

import (
	"embed"
	"log/slog"
	"net/http"

	"github.com/clearwatch/clearwatch/daemon/agents"
	"github.com/clearwatch/clearwatch/daemon/api"
	"github.com/clearwatch/clearwatch/daemon/settings"
	"github.com/clearwatch/clearwatch/internal/authority"
	"github.com/clearwatch/clearwatch/internal/guard"
	"github.com/clearwatch/clearwatch/internal/preflight"
	"github.com/clearwatch/clearwatch/proof"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/watchers/allowances"
)

//go:embed pages static
var files embed.FS

const securityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// Console is safe for concurrent use.
type Console struct {
	Service    *guard.Service
	Previewer  preflight.Previewer
	Store      *store.Store
	Identity   *proof.Identity
	Authority  *authority.Authority
	Watchlist  *authority.Watchlist
	Agents     *agents.Registry
	Allowances *allowances.Lister
	Settings   *settings.Settings
	Status     func() (api.Status, error)
	Log        *slog.Logger

	sessions sessions
}

// pageRequest is one request of a browser, and the way to answer it.
type pageRequest struct {
	*http.Request
	writer  http.ResponseWriter
	session *session // nil unless the operator is signed in
}

// AddRoutes adds the pages to the daemon's listener, whose owner checks Host and Origin.
func (c *Console) AddRoutes(mux *http.ServeMux) {
	mux.Handle("GET /static/{file}", withBrowserProtections(http.FileServerFS(files)))
	mux.Handle("GET "+signInPath, withBrowserProtections(http.HandlerFunc(c.signIn)))

	handle := func(pattern string, serve func(pageRequest) error) {
		mux.Handle(pattern, withBrowserProtections(c.requireSession(serve)))
	}
	handle("GET /{$}", c.showOverview)
	handle("GET /changes", c.streamChanges)
	handle("GET /pulse", c.showPulse)
	handle("GET /verdicts", c.showVerdicts)
	handle("GET /reviews", c.showReviews)
	handle("GET /alerts", c.showAlerts)
	handle("POST /alerts/{id}/ack", c.acknowledge)
	handle("POST /pause", changePause(c.Service.Pause))
	handle("POST /resume", changePause(c.Service.Resume))
	handle("GET /spending", c.showSpending)
	handle("GET /allowances", c.showAllowances)
	handle("GET /verdicts/{id}", c.showVerdict)
	handle("GET /verdicts/{id}/report", c.sendReport)
	handle("POST /verdicts/{id}/again", c.previewAgain)
	handle("POST /verdicts/{id}/confirm", c.confirm)
	handle("POST /verdicts/{id}/send", c.beginHandOver)
	handle("POST /verdicts/{id}/sent", c.finishHandOver)
	handle("POST /verdicts/{id}/declined", c.cancelHandOver)
	handle("POST /verdicts/{id}/approve", c.approve)
	handle("POST /verdicts/{id}/deny", c.deny)
	handle("POST /verdicts/{id}/revoke", c.revoke)
	handle("POST /verdicts/{id}/remember", c.approveAndRemember)
	handle("GET /policy", c.showPolicy)
	handle("POST /policy", c.changePolicy)
	handle("GET /preflight", c.showPreflight)
	handle("POST /preflight", c.submitPreflight)
	handle("GET /agents", c.showAgents)
	handle("POST /agents", c.addAgent)
	handle("POST /agents/{name}/rotate", c.rotateAgent)
	handle("POST /agents/{name}/revoke", c.revokeAgent)
	handle("GET /delegations", c.showDelegations)
	handle("POST /delegations/{id}/revoke", c.revokeDelegation)
	handle("POST /delegations/unwatch", c.unwatch)
	handle("GET "+authority.ConsentPath+"{id}", c.showConsent)
	handle("POST "+authority.ConsentPath+"{id}", c.submitConsent)
	handle("POST /session/end", c.signOut)
}

// withBrowserProtections refuses requests that another site has made, and has the browser keep the answer from other sites.
func withBrowserProtections(next http.Handler) http.Handler {
	return http.NewCrossOriginProtection().Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", securityPolicy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "same-origin")
		w.Header().Set("Cross-Origin-Opener-Policy", "same-origin")
		w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
		w.Header().Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	}))
}

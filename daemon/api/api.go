// Package api is the guard's HTTP interface.
//
// The same handler serves the daemon's TCP port and the home's socket, so a
// command works alike whichever process owns the home.
package api

import (
	"errors"
	"log/slog"
	"net/http"
	"sync/atomic"

	"github.com/clearwatch/clearwatch/daemon/a2a"
	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/daemon/settings"
	"github.com/clearwatch/clearwatch/internal/authority"
	"github.com/clearwatch/clearwatch/internal/config"
	"github.com/clearwatch/clearwatch/internal/guard"
	"github.com/clearwatch/clearwatch/mcp"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/watchers/allowances"
	"github.com/clearwatch/clearwatch/watchers/gate"
	"github.com/clearwatch/clearwatch/watchers/reverify"
)

const checkPath = "/v1/check"

// Server is what the routes work on.
type Server struct {
	Access   *Access
	Service  *guard.Service
	Verifier *reverify.Verifier
	Store    *store.Store
	Signer   string // the guard's DID
	MCP      http.Handler
	A2A      *a2a.Agent
	Settings *settings.Settings
	Metrics  http.Handler
	Ready    func() bool
	Status   func() (Status, error)
	Log      *slog.Logger

	// SignIn makes a link to the console. It is nil if there is no console.
	SignIn func() string
	// Proceed lets requests pass again after a restore.
	Proceed func() error

	Allowances *allowances.Lister
	Authority  *authority.Authority
	Watchlist  *authority.Watchlist

	gate atomic.Pointer[gate.Gate]
}

// Routes returns the handler of every route.
func (s *Server) Routes() *http.ServeMux {
	mux := http.NewServeMux()
	s.addRoutes(mux)
	return mux
}

// router is what routes are added to. A ServeMux cannot list them, and a test has to.
type router interface {
	Handle(pattern string, handler http.Handler)
}

func (s *Server) addRoutes(mux router) {
	s.addOpenRoutes(mux)
	s.addReadRoutes(mux)
	s.addAgentRoutes(mux)
	s.addOperatorRoutes(mux)
}

// addOpenRoutes adds the routes that need no token.
func (s *Server) addOpenRoutes(mux router) {
	mux.Handle("GET /healthz", probe(func() bool { return true }))
	mux.Handle("GET /readyz", probe(s.Ready))
	mux.Handle("GET "+a2a.CardPath, http.HandlerFunc(s.A2A.ServeCard))
	mux.Handle("GET "+a2a.SkillPath, http.HandlerFunc(a2a.ServeSkill))
	mux.Handle("GET /.well-known/mcp", s.asJSON(s.discovery))
	mux.Handle("GET "+authority.StatusListPath, s.asJSON(s.statusList))
	mux.Handle("GET "+OpenAPIPath, s.asJSON(describeAPI))
}

// addReadRoutes adds the routes that take every token.
func (s *Server) addReadRoutes(mux router) {
	handle := func(pattern string, handler http.Handler) {
		mux.Handle(pattern, s.Access.Only(handler, home.Agent, home.Subscriber, home.Operator))
	}
	handle("GET /metrics", s.Metrics)
	handle("GET /v1/verdicts", s.asJSON(s.listVerdicts))
	handle("GET /v1/verdicts/{id}", s.asJSON(s.getVerdict))
	handle("GET "+ReviewsPath, s.asJSON(s.listReviews))
	handle("GET /v1/alerts", s.asJSON(s.listAlerts))
	handle("GET /v1/budgets", s.asJSON(s.budgets))
	handle("GET /v1/spending", s.asJSON(s.spending))
	handle("GET /v1/allowances", s.asJSON(s.allowances))
	handle("GET /v1/status", s.asJSON(s.status))
}

// addAgentRoutes adds the routes that ask for a verdict. The operator may use them too, except for the gate.
func (s *Server) addAgentRoutes(mux router) {
	handle := func(pattern string, handler http.Handler) {
		mux.Handle(pattern, s.Access.Only(withCaller(handler), home.Agent, home.Operator))
	}
	handle("POST "+checkPath, s.asJSON(s.check))
	handle(mcp.StreamablePath, s.MCP)
	handle(mcp.SSEPath, s.MCP)
	handle(mcp.MessagesPath, s.MCP)
	handle("POST "+a2a.Path, s.A2A.Handler())
	mux.Handle("POST /rpc/{chain}", s.Access.Only(http.HandlerFunc(s.serveGate), home.Agent))
}

// addOperatorRoutes adds the routes that take only the operator's token.
func (s *Server) addOperatorRoutes(mux router) {
	handle := func(pattern string, handler http.Handler) {
		mux.Handle(pattern, s.Access.Only(handler, home.Operator))
	}
	handle("POST /v1/verdicts/{id}/approve", withCaller(s.asJSON(s.approve)))
	handle("POST /v1/verdicts/{id}/deny", withCaller(s.asJSON(s.deny)))
	handle("POST /v1/verdicts/{id}/revoke", s.asJSON(s.revoke))
	handle("POST "+PausePath, s.asJSON(s.changePause(s.Service.Pause)))
	handle("POST "+ResumePath, s.asJSON(s.changePause(s.Service.Resume)))
	handle("POST "+AcknowledgePath, s.asJSON(s.acknowledge))
	handle("GET /v1/audit", s.asJSON(s.audit))
	handle("GET "+BackupPath, http.HandlerFunc(s.backup))
	handle("POST "+ProceedPath, http.HandlerFunc(s.proceed))

	handle("POST /v1/config/trust", s.asJSON(changeConfig[config.Trust](s)))
	handle("POST /v1/config/block", s.asJSON(changeConfig[config.Block](s)))
	handle("POST /v1/config/limit", s.asJSON(changeConfig[config.Limit](s)))
	handle("POST /v1/config/reload", s.asJSON(s.reloadConfig))
	handle("GET /v1/verdicts/{id}/remember", s.asJSON(s.planRemember))
	handle("POST /v1/verdicts/{id}/remember", withCaller(s.asJSON(s.approveAndRemember)))

	handle("POST /v1/metadata/reverify", s.asJSON(s.reverifyMetadata))
	handle("POST /v1/metadata/accept", withCaller(s.asJSON(s.acceptChange)))

	handle("GET "+AgentsPath, s.asJSON(s.listAgents))
	handle("POST "+AgentsPath, s.asJSON(s.addAgent))
	handle("POST "+AgentsPath+"/{name}/rotate", s.asJSON(s.rotateAgent))
	handle("POST "+AgentsPath+"/{name}/revoke", s.asJSON(s.revokeAgent))

	handle("GET /v1/delegations", withCaller(s.asJSON(s.listDelegations)))
	handle("POST /v1/delegations", withCaller(s.asJSON(s.grantDelegation)))
	handle("POST /v1/delegations/{id}/deny", withCaller(s.asJSON(s.denyDelegation)))
	handle("POST /v1/delegations/{id}/revoke", withCaller(s.asJSON(s.revokeDelegation)))
	handle("POST /v1/delegations/unwatch", withCaller(s.asJSON(s.unwatch)))
}

// withCaller passes on the idempotency key, and the default wallet and chain, from a request's headers.
func withCaller(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		next.ServeHTTP(w, r.WithContext(guard.WithCaller(r.Context(), r.Header.Get)))
	})
}

// SetGate puts a gate in service, or none if it is nil. Requests that an earlier gate holds go on.
func (s *Server) SetGate(next *gate.Gate) { s.gate.Store(next) }

func (s *Server) serveGate(w http.ResponseWriter, r *http.Request) {
	current := s.gate.Load()
	if current == nil {
		err := errors.New("the gate is off: the operator has not started clearwatch run with gate.enabled")
		writeError(w, http.StatusNotFound, err)
		return
	}
	current.ServeHTTP(w, r)
}

// Package api is the guard's HTTP interface, and a client for it.
//
// The same handler serves the daemon's TCP port and the home's socket, so a
// command works alike whichever process owns the home.
package api

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"os"

	"github.com/clearwatch/clearwatch/daemon/a2a"
	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/authority"
	"github.com/clearwatch/clearwatch/internal/guard"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/mcp"
	"github.com/clearwatch/clearwatch/proof"
	"github.com/clearwatch/clearwatch/store"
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
	Gate     http.Handler // nil while it is off
	Metrics  http.Handler
	Ready    func() bool
	Status   func() (Status, error)
	SignIn   func() string // makes a link to the console; nil if there is none
	Proceed  func() error  // lets requests pass again after a restore
	Log      *slog.Logger

	Authority *authority.Authority
	Watchlist *authority.Watchlist
}

// Routes returns the handler of every route.
func (s *Server) Routes() *http.ServeMux {
	var (
		everyone = []home.Role{home.Agent, home.Subscriber, home.Operator}
		askers   = []home.Role{home.Agent, home.Operator}
	)
	mux := http.NewServeMux()
	mux.Handle("GET /healthz", probe(func() bool { return true }))
	mux.Handle("GET /readyz", probe(s.Ready))
	mux.Handle("GET /metrics", s.Access.Only(s.Metrics, everyone...))
	mux.Handle("GET "+BackupPath, s.Access.Only(http.HandlerFunc(s.backup), home.Operator))
	for _, path := range []string{mcp.StreamablePath, mcp.SSEPath, mcp.MessagesPath} {
		mux.Handle(path, s.Access.Only(withCaller(s.MCP), askers...))
	}
	mux.Handle("POST "+a2a.Path, s.Access.Only(withCaller(s.A2A.Handler()), askers...))
	mux.HandleFunc("GET "+a2a.CardPath, s.A2A.ServeCard)
	mux.HandleFunc("GET "+a2a.SkillPath, a2a.ServeSkill)
	mux.Handle("POST /rpc/{chain}", s.Access.Only(http.HandlerFunc(s.gate), home.Agent))
	mux.Handle("POST "+checkPath, s.Access.Only(withCaller(s.route(s.check)), askers...))
	mux.Handle("GET /v1/verdicts", s.Access.Only(s.route(s.verdicts), everyone...))
	mux.Handle("GET /v1/verdicts/{id}", s.Access.Only(s.route(s.verdict), everyone...))
	for action, approve := range map[string]bool{"approve": true, "deny": false} {
		settle := func(r *http.Request) (any, error) { return s.Service.Settle(r.Context(), r.PathValue("id"), approve) }
		mux.Handle("POST /v1/verdicts/{id}/"+action, s.Access.Only(withCaller(s.route(settle)), home.Operator))
	}
	revoke := func(r *http.Request) (any, error) { return s.Service.Revoke(r.PathValue("id")) }
	mux.Handle("POST /v1/verdicts/{id}/revoke", s.Access.Only(s.route(revoke), home.Operator))
	mux.Handle("GET /v1/alerts", s.Access.Only(s.route(s.alerts), everyone...))
	mux.Handle("GET /v1/status", s.Access.Only(s.route(s.status), everyone...))
	mux.Handle("GET /v1/audit", s.Access.Only(s.route(s.audit), home.Operator))
	mux.Handle("POST /v1/metadata/reverify", s.Access.Only(s.route(func(r *http.Request) (any, error) { return s.Verifier.Once(r.Context()) }), home.Operator))
	mux.Handle("POST /v1/metadata/accept", s.Access.Only(withCaller(s.route(s.accept)), home.Operator))
	mux.Handle("POST "+ProceedPath, s.Access.Only(http.HandlerFunc(s.proceed), home.Operator))
	s.addDelegationRoutes(mux)
	return mux
}

func withCaller(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		next.ServeHTTP(w, r.WithContext(guard.WithCaller(r.Context(), r.Header.Get)))
	})
}

func (s *Server) gate(w http.ResponseWriter, r *http.Request) {
	if s.Gate == nil {
		writeError(w, http.StatusNotFound, errors.New("the gate is off; to turn it on, set gate: {enabled: true} in the config and start clearwatch run again"))
		return
	}
	s.Gate.ServeHTTP(w, r)
}

// bodyOf reads one byte past the limit, for the parser to refuse.
func bodyOf(r *http.Request) ([]byte, error) {
	if r.ContentLength > request.MaxBytes {
		return nil, request.ErrTooLarge
	}
	body, err := io.ReadAll(io.LimitReader(r.Body, request.MaxBytes+1))
	if err != nil {
		return nil, &request.Error{Cause: errors.New("the request's body was cut short")}
	}
	return body, nil
}

func (s *Server) check(r *http.Request) (any, error) {
	body, err := bodyOf(r)
	if err != nil {
		return nil, err
	}
	return s.Service.Check(r.Context(), body)
}

func (s *Server) accept(r *http.Request) (any, error) {
	body, err := bodyOf(r)
	if err != nil {
		return nil, err
	}
	contract, err := request.ParseContract(body, s.Service.Context(r.Context()))
	if err != nil {
		return nil, err
	}
	return s.Verifier.Accept(contract)
}

func (s *Server) verdict(r *http.Request) (any, error) {
	given, err := request.FromQuery("id=" + url.QueryEscape(r.PathValue("id")) + "&" + r.URL.RawQuery)
	if err != nil {
		return nil, err
	}
	query, err := request.ParseVerdictQuery(given)
	if err != nil {
		return nil, err
	}
	return s.Service.Verdict(r.Context(), query)
}

func (s *Server) verdicts(r *http.Request) (any, error) {
	query, err := request.FromQuery(r.URL.RawQuery)
	if err != nil {
		return nil, err
	}
	filter, err := request.ParseFilter(query, s.Service.Chains())
	if err != nil {
		return nil, err
	}
	return s.Store.Verdicts(filter)
}

func (s *Server) alerts(r *http.Request) (any, error) {
	query, err := request.FromQuery(r.URL.RawQuery)
	if err != nil {
		return nil, err
	}
	filter, err := request.ParseAlertFilter(query, s.Service.Chains())
	if err != nil {
		return nil, err
	}
	return s.Store.Alerts(filter)
}

func (s *Server) audit(r *http.Request) (any, error) {
	signer := s.Signer
	if did := r.URL.Query().Get("did"); did != "" {
		if _, err := proof.PublicKey(did); err != nil {
			return nil, &request.Error{Field: "did", Cause: err}
		}
		signer = did
	}
	return s.Store.Audit(r.Context(), signer)
}

// ConfigHeader names the config file that a command was told to use.
const ConfigHeader = "Clearwatch-Config"

// SameConfig refuses a command that was given another config than the one in
// force, which would otherwise be ignored without a word.
func SameConfig(next http.Handler, path string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		wanted, _ := url.PathUnescape(r.Header.Get(ConfigHeader))
		ours, ourErr := os.Stat(path)
		theirs, theirErr := os.Stat(wanted)
		if wanted == "" || wanted == path || ourErr == nil && theirErr == nil && os.SameFile(ours, theirs) {
			next.ServeHTTP(w, r)
			return
		}
		writeError(w, http.StatusConflict, fmt.Errorf("the process that owns this home runs with %s, not with %s; stop it, or use another home", cmp.Or(path, "no config"), wanted))
	})
}

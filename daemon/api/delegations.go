package api

import (
	"errors"
	"net/http"
	"time"

	jsonv2 "github.com/go-json-experiment/json"

	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/authority"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/proof"
)

// Consent is the body of POST /v1/delegations.
type Consent struct {
	authority.Consent
	Seconds uint32 `json:"lifetimeSeconds,omitzero"`
}

func (s *Server) addDelegationRoutes(mux *http.ServeMux) {
	mux.Handle("GET /.well-known/mcp", s.route(s.discovery))
	mux.Handle("GET "+authority.StatusListPath, s.route(func(*http.Request) (any, error) { return s.Authority.StatusList() }))
	for pattern, answer := range map[string]func(*http.Request) (any, error){
		"GET /v1/delegations":              func(*http.Request) (any, error) { return s.Authority.List() },
		"POST /v1/delegations":             s.grant,
		"POST /v1/delegations/{id}/deny":   func(r *http.Request) (any, error) { return s.Authority.Deny(r.PathValue("id")) },
		"POST /v1/delegations/{id}/revoke": func(r *http.Request) (any, error) { return s.Authority.Revoke(r.PathValue("id")) },
		"POST /v1/delegations/unwatch":     s.unwatch,
	} {
		mux.Handle(pattern, s.Access.Only(withCaller(s.route(answer)), home.Operator))
	}
}

func (s *Server) grant(r *http.Request) (any, error) {
	body, err := bodyOf(r)
	if err != nil {
		return nil, err
	}
	var c Consent
	if jsonv2.Unmarshal(body, &c, jsonv2.RejectUnknownMembers(true)) != nil {
		return nil, &request.Error{Cause: errors.New("send {request, anyArguments?, lifetimeSeconds?} or {holder, scopes, lifetimeSeconds?}")}
	}
	c.Lifetime = time.Duration(c.Seconds) * time.Second
	return s.Authority.Grant(c.Consent)
}

func (s *Server) unwatch(r *http.Request) (any, error) {
	body, err := bodyOf(r)
	if err != nil {
		return nil, err
	}
	party, err := request.ParseWatch(body, s.Service.Context(r.Context()))
	if err != nil {
		return nil, err
	}
	return party, s.Watchlist.Remove(party)
}

// discovery is KYA-OS's description of a server.
func (s *Server) discovery(*http.Request) (any, error) {
	return struct {
		Version      string            `json:"version"`
		DID          string            `json:"serverDid"`
		Capabilities map[string]bool   `json:"capabilities"`
		Skew         float64           `json:"clockSkewSeconds"`
		Endpoints    map[string]string `json:"endpoints"`
		StatusList   string            `json:"statusListCredential"`
		Methods      []string          `json:"supportedDidMethods"`
		Algorithms   []string          `json:"proofAlgorithms"`
	}{
		Version: proof.Protocol, DID: s.Signer, Skew: proof.Skew.Seconds(),
		Capabilities: map[string]bool{"proofs": true, "delegation": true, "statusList": true, "crisp": false},
		Endpoints:    map[string]string{"tools": "/mcp", "handshake": "/mcp"},
		StatusList:   s.Authority.URL(authority.StatusListPath), Methods: []string{"did:key"}, Algorithms: []string{"EdDSA"},
	}, nil
}

package api

import (
	"errors"
	"net/http"
	"time"

	jsonv2 "github.com/go-json-experiment/json"

	"github.com/clearwatch/clearwatch/internal/authority"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/proof"
)

// Consent is the body of POST /v1/delegations.
type Consent struct {
	authority.Consent
	Seconds uint32 `json:"lifetimeSeconds,omitzero"`
}

func (s *Server) listDelegations(*http.Request) (any, error) {
	return s.Authority.List()
}

func (s *Server) grantDelegation(r *http.Request) (any, error) {
	body, err := bodyOf(r)
	if err != nil {
		return nil, err
	}
	var consent Consent
	if err := jsonv2.Unmarshal(body, &consent, jsonv2.RejectUnknownMembers(true)); err != nil {
		usage := errors.New("send {request, anyArguments?, lifetimeSeconds?} or {holder, scopes, lifetimeSeconds?}")
		return nil, &request.Error{Cause: usage}
	}
	consent.Lifetime = time.Duration(consent.Seconds) * time.Second
	return s.Authority.Grant(consent.Consent)
}

func (s *Server) denyDelegation(r *http.Request) (any, error) {
	return s.Authority.Deny(r.PathValue("id"))
}

func (s *Server) revokeDelegation(r *http.Request) (any, error) {
	return s.Authority.Revoke(r.PathValue("id"))
}

func (s *Server) statusList(*http.Request) (any, error) {
	return s.Authority.StatusList()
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

// discoveryDocument is KYA-OS's description of a server.
type discoveryDocument struct {
	Version      string            `json:"version"`
	DID          string            `json:"serverDid"`
	Capabilities map[string]bool   `json:"capabilities"`
	Skew         float64           `json:"clockSkewSeconds"`
	Endpoints    map[string]string `json:"endpoints"`
	StatusList   string            `json:"statusListCredential"`
	Methods      []string          `json:"supportedDidMethods"`
	Algorithms   []string          `json:"proofAlgorithms"`
}

func (s *Server) discovery(*http.Request) (any, error) {
	return discoveryDocument{
		Version:      proof.Protocol,
		DID:          s.Signer,
		Capabilities: map[string]bool{"proofs": true, "delegation": true, "statusList": true, "crisp": false},
		Skew:         proof.Skew.Seconds(),
		Endpoints:    map[string]string{"tools": "/mcp", "handshake": "/mcp"},
		StatusList:   s.Authority.URL(authority.StatusListPath),
		Methods:      []string{"did:key"},
		Algorithms:   []string{"EdDSA"},
	}, nil
}

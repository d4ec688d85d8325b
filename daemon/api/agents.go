package api

import (
	"errors"
	"net/http"

	jsonv2 "github.com/go-json-experiment/json"

	"github.com/clearwatch/clearwatch/daemon/agents"
	"github.com/clearwatch/clearwatch/internal/request"
)

// AgentsPath lists and adds agents.
const AgentsPath = "/v1/agents"

// AgentList is the answer of GET /v1/agents.
type AgentList struct {
	Items []agents.Agent `json:"items"`
}

// NewAgent is the body of POST /v1/agents.
type NewAgent struct {
	Name    string   `json:"name"`
	Wallets []string `json:"wallets"` // addresses, or names from the config
}

func (s *Server) listAgents(*http.Request) (any, error) {
	return AgentList{Items: s.Access.agents.List()}, nil
}

func (s *Server) addAgent(r *http.Request) (any, error) {
	body, err := bodyOf(r)
	if err != nil {
		return nil, err
	}
	var added NewAgent
	if err := jsonv2.Unmarshal(body, &added, jsonv2.RejectUnknownMembers(true)); err != nil {
		return nil, &request.Error{Cause: errors.New("send {name, wallets}, where wallets is a list of addresses or names")}
	}
	return s.Access.agents.Add(added.Name, added.Wallets, s.Service.Policy().Wallets)
}

func (s *Server) rotateAgent(r *http.Request) (any, error) {
	return s.Access.agents.Rotate(r.PathValue("name"))
}

func (s *Server) revokeAgent(r *http.Request) (any, error) {
	return s.Access.agents.Revoke(r.PathValue("name"))
}

package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	jsonv2 "github.com/go-json-experiment/json"

	"github.com/clearwatch/clearwatch/internal/authority"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/proof"
)

var kyaosTools = []tool{{
	name: "_kyaos", effect: keeps, run: Guard.kyaos, required: []string{"action"},
	description: "KYA-OS: get this guard's identity, open a session by handshake, or see what became of a resumeToken.",
	properties: `
		"action": {"type": "string", "enum": ["identity", "handshake", "resume"]},
		"nonce": {"type": "string"},
		"audience": {"type": "string"},
		"timestamp": {"type": "integer"},
		"agentDid": {"type": "string"},
		"resumeToken": {"type": "string"}`,
}, {
	name: "watch_address", effect: keeps, scope: "watch:add", run: Guard.watch, required: []string{"address"},
	description: "Have an address's transactions judged as they are seen. It does not become trusted. Needs the operator's consent.",
	properties: `
		"address": {"type": "string"},
		"chainId": {"type": ["integer", "string"]},
		"name": {"type": "string"},
		"requireCheck": {"type": "boolean", "description": "Alert on all that it sends without a safe verdict."}`,
}, {
	name: "unwatch_address", effect: discards, scope: "watch:remove", run: Guard.unwatch, required: []string{"address"},
	description: "Undo watch_address. Needs the operator's consent.",
	properties: `
		"address": {"type": "string"},
		"chainId": {"type": ["integer", "string"]}`,
}}

// Scopes returns all that a tool asks for.
func Scopes() (scopes []string) {
	for _, set := range toolsets {
		for _, t := range set {
			if t.scope != "" && !slices.Contains(scopes, t.scope) {
				scopes = append(scopes, t.scope)
			}
		}
	}
	slices.Sort(scopes)
	return scopes
}

// allProperties adds those with which a call of a protected tool presents its authority.
func (t tool) allProperties() string {
	const presented = `
		"_kyaos_delegation": {"type": ["object", "string"], "description": "Only for a client with a key."},
		"_kyaos_proof": {"type": ["object", "string"]}`
	switch {
	case t.scope == "":
		return t.properties
	case t.properties == "":
		return presented
	default:
		return t.properties + "," + presented
	}
}

func (g Guard) kyaos(_ context.Context, input json.RawMessage) (json.RawMessage, error) {
	var in struct {
		Action      string `json:"action"`
		ResumeToken string `json:"resumeToken"`
		authority.Handshake
	}
	if jsonv2.Unmarshal(input, &in) != nil {
		return nil, errors.New("timestamp must be an integer and the other arguments strings, each given once")
	}
	switch in.Action {
	case "identity":
		return json.Marshal(struct {
			DID          string   `json:"did"`
			KID          string   `json:"kid"`
			Name         string   `json:"name"`
			Capabilities []string `json:"capabilities"`
			Protocol     string   `json:"protocolVersion"`
			Skew         float64  `json:"clockSkewSeconds"`
		}{g.Identity.DID(), g.Identity.KeyID(), "clearwatch", []string{"handshake", "signing", "verification", "delegation"}, proof.Protocol, proof.Skew.Seconds()})
	case "handshake":
		return g.shake(in.Handshake)
	case "resume":
		progress, err := g.Authority.Resume(in.ResumeToken)
		if err != nil {
			return nil, err
		}
		return json.Marshal(progress)
	default:
		return nil, errors.New("action: it must be identity, handshake or resume")
	}
}

// failedHandshake is an error that has a shape of its own.
type failedHandshake struct {
	Success bool `json:"success"`
	Cause   struct {
		Code    string `json:"code"`
		Message string `json:"message"`
	} `json:"error"`
}

func (f failedHandshake) Error() string { return f.Cause.Message }

func (g Guard) shake(h authority.Handshake) (json.RawMessage, error) {
	id, err := g.Authority.Shake(h)
	if r, ok := errors.AsType[*authority.Refusal](err); ok {
		var failed failedHandshake
		failed.Cause.Code, failed.Cause.Message = r.Code, r.Reason
		return nil, failed
	}
	if err != nil {
		return nil, err
	}
	return json.Marshal(struct {
		Success   bool   `json:"success"`
		SessionID string `json:"sessionId"`
		DID       string `json:"serverDid"`
		KID       string `json:"serverKid"`
		Protocol  string `json:"protocolVersion"`
	}{true, id, g.Identity.DID(), g.Identity.KeyID(), proof.Protocol})
}

func (g Guard) watch(ctx context.Context, input json.RawMessage) (json.RawMessage, error) {
	return g.changeWatchlist(ctx, input, g.Watchlist.Add)
}

func (g Guard) unwatch(ctx context.Context, input json.RawMessage) (json.RawMessage, error) {
	return g.changeWatchlist(ctx, input, g.Watchlist.Remove)
}

func (g Guard) changeWatchlist(ctx context.Context, input json.RawMessage, change func(policy.Party) error) (json.RawMessage, error) {
	party, err := request.ParseWatch(input, g.Service.Context(ctx))
	if err != nil {
		return nil, err
	}
	if err := change(party); err != nil {
		return nil, err
	}
	answer := struct {
		Address common.Address `json:"address"`
		ChainID uint64         `json:"chainId"`
		Watched bool           `json:"watched"`
		Note    string         `json:"note,omitempty"`
	}{Address: party.Address, ChainID: party.Chains[0], Watched: g.Service.Policy().Watched.Has(party.Chains[0], party.Address)}
	if _, running := g.Authority.Site(); answer.Watched && !running {
		answer.Note = "It is on the list, but nothing is watched until the operator starts clearwatch run."
	}
	return json.Marshal(answer)
}

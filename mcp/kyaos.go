package mcp

import (
	"context"
	"errors"
	"slices"

	jsonv2 "github.com/go-json-experiment/json"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/authority"
	"github.com/clearwatch/clearwatch/proof"
)

var kyaosTools = []tool{{
	name:        "_kyaos",
	effect:      keepsState,
	run:         Guard.kyaos,
	required:    []string{"action"},
	description: "KYA-OS: get this guard's identity, open a session by handshake, or see what became of a resumeToken.",
	properties: `
		"action": {"type": "string", "enum": ["identity", "handshake", "resume"]},
		"nonce": {"type": "string"},
		"audience": {"type": "string"},
		"timestamp": {"type": "integer"},
		"agentDid": {"type": "string"},
		"resumeToken": {"type": "string"}`,
}, {
	name:        "watch_address",
	effect:      keepsState,
	scope:       "watch:add",
	check:       Guard.checkWatch,
	run:         Guard.watch,
	required:    []string{"address"},
	description: "Have an address's transactions judged as they are seen. It does not become trusted. Needs the operator's consent.",
	properties: `
		"address": {"type": "string"},
		"chainId": {"type": "integer"},
		"name": {"type": "string"},
		"requireCheck": {"type": "boolean", "description": "Alert on all that it sends without a safe verdict."}`,
}, {
	name:        "unwatch_address",
	effect:      discardsState,
	scope:       "watch:remove",
	check:       Guard.checkUnwatch,
	run:         Guard.unwatch,
	required:    []string{"address"},
	description: "Undo watch_address. Needs the operator's consent.",
	properties: `
		"address": {"type": "string"},
		"chainId": {"type": "integer"}`,
}}

// Scopes returns every scope that some tool requires.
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

// allProperties returns the tool's own properties, and those with which a call of a protected tool presents its authority.
func (t tool) allProperties() string {
	const presented = `
		"_kyaos_delegation": {"type": "string", "description": "As JSON. Only for a client with a key."},
		"_kyaos_proof": {"type": "string"}`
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
	var args struct {
		Action      string `json:"action"`
		ResumeToken string `json:"resumeToken"`
		authority.Handshake
	}
	if jsonv2.Unmarshal(input, &args) != nil {
		return nil, errors.New("timestamp must be an integer and the other arguments strings, each given once")
	}
	switch args.Action {
	case "identity":
		return g.identity()
	case "handshake":
		return g.handshake(args.Handshake)
	case "resume":
		progress, err := g.Authority.Resume(args.ResumeToken)
		if err != nil {
			return nil, err
		}
		return json.Marshal(progress)
	default:
		return nil, errors.New("action: it must be identity, handshake or resume")
	}
}

func (g Guard) identity() (json.RawMessage, error) {
	return json.Marshal(struct {
		DID          string   `json:"did"`
		KID          string   `json:"kid"`
		Name         string   `json:"name"`
		Capabilities []string `json:"capabilities"`
		Protocol     string   `json:"protocolVersion"`
		Skew         float64  `json:"clockSkewSeconds"`
	}{
		DID:          g.Identity.DID(),
		KID:          g.Identity.KeyID(),
		Name:         "clearwatch",
		Capabilities: []string{"handshake", "signing", "verification", "delegation"},
		Protocol:     proof.Protocol,
		Skew:         proof.Skew.Seconds(),
	})
}

// failedHandshake is an error that has a shape of its own.
type failedHandshake struct {
	Success bool `json:"success"`
	Cause   struct {
		Code    authority.RefusalCode `json:"code"`
		Message string                `json:"message"`
	} `json:"error"`
}

func (f failedHandshake) Error() string { return f.Cause.Message }

func (g Guard) handshake(offer authority.Handshake) (json.RawMessage, error) {
	id, err := g.Authority.OpenSession(offer)
	if refusal, ok := errors.AsType[*authority.Refusal](err); ok {
		var failed failedHandshake
		failed.Cause.Code = refusal.Code
		failed.Cause.Message = refusal.Reason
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
	}{Success: true, SessionID: id, DID: g.Identity.DID(), KID: g.Identity.KeyID(), Protocol: proof.Protocol})
}

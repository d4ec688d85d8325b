package mcp

import (
	"cmp"
	"context"
	"errors"
	"time"

	json "github.com/go-json-experiment/json/v1"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/clearwatch/clearwatch/internal/authority"
	"github.com/clearwatch/clearwatch/internal/guard"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/proof"
	"github.com/clearwatch/clearwatch/verdict"
)

// arguments returns a call's arguments as they were sent. The decoded form has
// lost repeated keys and the digits of large numbers.
func arguments(call mcp.CallToolRequest) json.RawMessage {
	if raw := call.Params.RawArguments; len(raw) > 0 && string(raw) != "null" {
		return json.RawMessage(raw)
	}
	return json.RawMessage("{}")
}

// signed returns a handler that runs a tool if the call is authorised, and signs its result.
func (g Guard) signed(t tool) server.ToolHandlerFunc {
	return func(ctx context.Context, call mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		var occasion proof.CallClaims
		text, failure := g.runGated(ctx, t, arguments(call), &occasion)
		if failure != nil {
			// A call that was cut off says why, such as that its token has been revoked.
			text = explain(cmp.Or(context.Cause(ctx), failure), &occasion)
		}
		result := &mcp.CallToolResult{
			Content: []mcp.Content{mcp.NewTextContent(string(text))},
			IsError: failure != nil && occasion.Outcome != proof.NeedsAuthorization,
		}

		// The proof covers the arguments as a JavaScript verifier would parse them,
		// which exist even for input that the tool refused.
		covered := proof.ToolCall{Name: t.name, Arguments: map[string]json.RawMessage{}}
		for name, value := range call.GetArguments() {
			covered.Arguments[name], _ = json.Marshal(value)
		}
		// A session is only a label, so an answer is not withheld for want of one.
		occasion.SessionID, _ = g.Authority.Session(sessionNamed(covered))
		signature, err := g.Identity.SignToolResult(covered, result.Content, occasion, time.Now())
		if err != nil {
			return nil, err
		}
		result.Meta = &mcp.Meta{AdditionalFields: map[string]any{}}
		for _, key := range proof.MetaKeys {
			result.Meta.AdditionalFields[key] = signature
		}
		return result, nil
	}
}

// runGated notes in occasion under what authority a protected tool ran.
func (g Guard) runGated(ctx context.Context, t tool, input json.RawMessage, occasion *proof.CallClaims) (json.RawMessage, error) {
	if t.scope == "" {
		return t.run(g, ctx, input)
	}
	occasion.ScopeID = t.scope
	members, err := request.Members(input)
	if err != nil {
		return nil, err
	}
	defaultChain, err := g.Service.Context(ctx).DefaultChain()
	if err != nil {
		return nil, err
	}
	agent := cmp.Or(guard.ScopeOf(ctx).Agent, verdict.DefaultAgent)
	call := proof.ToolCall{Name: t.name, Arguments: members}
	// Arguments that have no canonical form are Authorise's to refuse.
	if arguments, err := call.OwnArguments(); err == nil && t.check != nil {
		if err := t.check(g, ctx, arguments); err != nil {
			return nil, err
		}
	}
	permit, err := g.Authority.Authorise(agent, t.scope, call, defaultChain)
	if err != nil {
		return nil, err
	}
	occasion.DelegationRef = permit.Ref
	occasion.ClientDID = permit.Holder
	return t.run(g, ctx, permit.Arguments)
}

// challenge is KYA-OS's needs_authorization, with the members of its early form beside those of today's.
type challenge struct {
	Error       string   `json:"error"`
	Message     string   `json:"message"`
	URL         string   `json:"authorizationUrl"`
	ResumeToken string   `json:"resumeToken"`
	ExpiresAt   int64    `json:"expiresAt"`
	Scopes      []string `json:"scopes"`

	Code       string `json:"code"`
	ScopeID    string `json:"scopeId"`
	ConsentURL string `json:"consentUrl"`
}

func challengeOf(pending *authority.Pending) challenge {
	return challenge{
		Error:       proof.NeedsAuthorization,
		Message:     pending.Error(),
		URL:         pending.URL,
		ResumeToken: pending.ID,
		ExpiresAt:   pending.ExpiresAt.Unix(),
		Scopes:      []string{pending.Scope},
		Code:        "KYA_NEEDS_AUTHORIZATION",
		ScopeID:     pending.Scope,
		ConsentURL:  pending.URL,
	}
}

// explain returns the text of a failure, and notes in occasion if it is a refusal.
func explain(failure error, occasion *proof.CallClaims) json.RawMessage {
	var answer any = map[string]string{"error": failure.Error()}
	if pending, ok := errors.AsType[*authority.Pending](failure); ok {
		occasion.Outcome = proof.NeedsAuthorization
		occasion.Reason = pending.Error()
		answer = challengeOf(pending)
	} else if failed, ok := errors.AsType[failedHandshake](failure); ok {
		answer = failed
	} else if refusal, ok := errors.AsType[*authority.Refusal](failure); ok {
		occasion.Outcome = proof.Denied
		occasion.Reason = refusal.Reason
		answer = map[string]string{"error": string(refusal.Code), "reason": refusal.Reason}
	}
	text, _ := json.Marshal(answer)
	return text
}

// sessionNamed returns the session that a call says it belongs to, or "".
func sessionNamed(call proof.ToolCall) string {
	var id string
	if err := json.Unmarshal(call.Arguments[proof.SessionArgument], &id); err == nil {
		return id
	}
	var holderProof struct{ Meta struct{ SessionID string } }
	if err := json.Unmarshal(call.Arguments[proof.ProofArgument], &holderProof); err != nil {
		return ""
	}
	return holderProof.Meta.SessionID
}

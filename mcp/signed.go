package mcp

import (
	"context"
	"encoding/json"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/clearwatch/clearwatch/proof"
)

// arguments returns a call's arguments as they were sent. The decoded form has
// lost repeated keys and the digits of large numbers.
func arguments(call mcp.CallToolRequest) json.RawMessage {
	if raw := call.Params.RawArguments; len(raw) > 0 && string(raw) != "null" {
		return raw
	}
	return json.RawMessage("{}")
}

// signed runs a tool, and proves its result.
func (g Guard) signed(t tool) server.ToolHandlerFunc {
	return func(ctx context.Context, call mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		text, failure := t.run(g, ctx, arguments(call))
		if failure != nil {
			text, _ = json.Marshal(map[string]string{"error": failure.Error()})
		}
		result := &mcp.CallToolResult{Content: []mcp.Content{mcp.NewTextContent(string(text))}, IsError: failure != nil}

		// The proof covers the arguments as a JavaScript verifier would parse them,
		// which exist even for input that the tool refused.
		covered := proof.ToolCall{Name: t.name, Arguments: map[string]json.RawMessage{}}
		for name, value := range call.GetArguments() {
			covered.Arguments[name], _ = json.Marshal(value)
		}
		p, err := g.Identity.SignToolResult(covered, result.Content, time.Now())
		if err != nil {
			return nil, err
		}
		result.Meta = &mcp.Meta{AdditionalFields: map[string]any{}}
		for _, key := range proof.MetaKeys {
			result.Meta.AdditionalFields[key] = p
		}
		return result, nil
	}
}

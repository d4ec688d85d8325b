package proof

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/verdict"
)

// MetaKeys are the members of a tool result's _meta that carry its proof,
// newest name first.
var MetaKeys = []string{"org.kya-os/response-proof", "proof"}

// object is a JSON object whose members are hashed as they came.
type object map[string]json.RawMessage

func (o object) without(drop func(name string) bool) object {
	rest := object{}
	maps.Copy(rest, o)
	maps.DeleteFunc(rest, func(name string, _ json.RawMessage) bool { return drop(name) })
	return rest
}

func named(name string) func(string) bool {
	return func(other string) bool { return other == name }
}

// isControl picks the arguments that belong to KYA-OS and not to the tool.
func isControl(name string) bool { return strings.HasPrefix(name, "_kyaos") }

// ToolCall is the params of an MCP tools/call request.
type ToolCall struct {
	Name      string                     `json:"name"`
	Arguments map[string]json.RawMessage `json:"arguments"`
}

type hashedRequest struct {
	Method string `json:"method"`
	Params any    `json:"params"`
}

// shapes returns the three forms of a call that a KYA-OS 1.x proof may hash.
func (c ToolCall) shapes() [3]hashedRequest {
	all := object(c.Arguments).without(func(string) bool { return false })
	own := all.without(isControl)
	return [3]hashedRequest{
		{Method: "tools/call", Params: ToolCall{Name: c.Name, Arguments: own}},
		{Method: c.Name, Params: all},
		{Method: c.Name, Params: own},
	}
}

// SignToolResult proves the content of a tool's result. It hashes the call in
// the third shape, which every 1.x verifier accepts.
func (id *Identity) SignToolResult(call ToolCall, content any, occasion CallClaims, at time.Time) (verdict.Proof, error) {
	return id.sign(call.shapes()[2], content, occasion, at)
}

// OwnArguments returns the arguments that are meant for the tool, in canonical form.
func (c ToolCall) OwnArguments() (json.RawMessage, error) {
	return canonical(object(c.Arguments).without(isControl))
}

// CoversCall checks that a proof was made for this call.
func CoversCall(p verdict.Proof, call ToolCall) error {
	for _, shape := range call.shapes() {
		if covers(p.Meta.RequestHash, shape, ErrRequestHash) == nil {
			return nil
		}
	}
	return ErrRequestHash
}

func coversResult(p verdict.Proof, result object) error {
	if p.Meta.Profile == envelopeProfile {
		return covers(p.Meta.ResponseHash, result.without(named("_meta")), ErrResponseHash)
	}
	// This profile signs the content alone, so nothing that could pass for content may stand beside it.
	for name := range result {
		if !slices.Contains([]string{"content", "isError", "resultType", "_meta"}, name) {
			return fmt.Errorf("%w: the proof does not cover %s", ErrResponseHash, verdict.Quote(name))
		}
	}
	return covers(p.Meta.ResponseHash, result["content"], ErrResponseHash)
}

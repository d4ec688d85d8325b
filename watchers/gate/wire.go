package gate

import (
	strict "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/chain"
)

const (
	version  = "2.0"
	maxBatch = 100
)

// The error codes of JSON-RPC and EIP-1474.
const (
	parseError     = -32700
	invalidRequest = -32600
	methodNotFound = -32601
	invalidParams  = -32602
	internalError  = -32603
	rejected       = -32003
)

// call is one JSON-RPC request together with its reply, which is filled in later.
type call struct {
	chain.Question
	reply
}

type reply struct {
	Version string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id"`
	Result  json.RawMessage `json:"result,omitempty"`
	Error   *rpcError       `json:"error,omitempty"`
}

type rpcError struct {
	Code    int             `json:"code"`
	Message string          `json:"message"`
	Data    json.RawMessage `json:"data,omitempty"`
}

// parse reads a call or a batch. A call that cannot be used comes with its error.
func parse(body jsontext.Value) (calls []*call, isBatch bool, _ *rpcError) {
	if !body.IsValid() {
		return nil, false, newError(parseError, "the body must be one JSON value, in UTF-8, with no key twice in an object")
	}
	if body.Kind() != '[' {
		return []*call{parseCall(body)}, false, nil
	}
	var items []jsontext.Value
	if strict.Unmarshal(body, &items) != nil || len(items) == 0 || len(items) > maxBatch {
		return nil, true, newError(invalidRequest, "a batch must hold 1 to %d calls", maxBatch)
	}
	for _, item := range items {
		calls = append(calls, parseCall(item))
	}
	return calls, true, nil
}

func parseCall(text jsontext.Value) *call {
	var members map[string]jsontext.Value
	var givenVersion string
	c := &call{reply: reply{Version: version}}
	if text.Kind() != '{' || strict.Unmarshal(text, &members) != nil {
		c.Error = newError(invalidRequest, "a call must be an object")
		return c
	}
	id := members["id"]
	params := members["params"]
	isStringOrNumber := id.Kind() == '"' || id.Kind() == '0'
	if !isStringOrNumber {
		// Nobody would learn that a notification was refused, so none is carried out.
		c.Error = newError(invalidRequest, "a call needs an id that is a number or a string; notifications are not carried out")
		return c
	}
	c.ID = id
	switch {
	case hasUnknownMember(members):
		c.Error = newError(invalidRequest, "a call has no members but jsonrpc, id, method and params, in lower case")
	case strict.Unmarshal(members["jsonrpc"], &givenVersion) != nil || givenVersion != version:
		c.Error = newError(invalidRequest, "jsonrpc must be %q", version)
	case strict.Unmarshal(members["method"], &c.Method) != nil || c.Method == "":
		c.Error = newError(invalidRequest, "a call needs a method")
	case params != nil && json.Unmarshal(params, &c.Params) != nil:
		c.Error = newError(invalidParams, "params must be an array")
	}
	return c
}

// hasUnknownMember catches a member such as "Method", which Go nodes take for "method".
func hasUnknownMember(members map[string]jsontext.Value) bool {
	for name := range members {
		if name != "jsonrpc" && name != "id" && name != "method" && name != "params" {
			return true
		}
	}
	return false
}

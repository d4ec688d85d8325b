package jsonrpc

import (
	strict "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	json "github.com/go-json-experiment/json/v1"
)

const maxBatch = 100

// parse reads a call or a batch. A call that cannot be used comes with its error.
func parse(body jsontext.Value) (calls []*Call, isBatch bool, _ *Error) {
	if !body.IsValid() {
		return nil, false, NewError(ParseError, "the body must be one JSON value, in UTF-8, with no key twice in an object")
	}
	if body.Kind() != '[' {
		return []*Call{parseCall(body)}, false, nil
	}
	var items []jsontext.Value
	if strict.Unmarshal(body, &items) != nil || len(items) == 0 || len(items) > maxBatch {
		return nil, true, NewError(InvalidRequest, "a batch must hold 1 to %d calls", maxBatch)
	}
	for _, item := range items {
		calls = append(calls, parseCall(item))
	}
	return calls, true, nil
}

func parseCall(text jsontext.Value) *Call {
	var members map[string]jsontext.Value
	var givenVersion string
	c := &Call{Reply: Reply{Version: Version}}
	if text.Kind() != '{' || strict.Unmarshal(text, &members) != nil {
		c.Error = NewError(InvalidRequest, "a call must be an object")
		return c
	}
	id := members["id"]
	params := members["params"]
	isStringOrNumber := id.Kind() == '"' || id.Kind() == '0'
	if !isStringOrNumber {
		// Nobody would learn that a notification was refused, so none is carried out.
		c.Error = NewError(InvalidRequest, "a call needs an id that is a number or a string; notifications are not carried out")
		return c
	}
	c.ID = id
	switch {
	case hasUnknownMember(members):
		c.Error = NewError(InvalidRequest, "a call has no members but jsonrpc, id, method and params, in lower case")
	case strict.Unmarshal(members["jsonrpc"], &givenVersion) != nil || givenVersion != Version:
		c.Error = NewError(InvalidRequest, "jsonrpc must be %q", Version)
	case strict.Unmarshal(members["method"], &c.Method) != nil || c.Method == "":
		c.Error = NewError(InvalidRequest, "a call needs a method")
	case params != nil && json.Unmarshal(params, &c.Params) != nil:
		c.Error = NewError(InvalidParams, "params must be an array")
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

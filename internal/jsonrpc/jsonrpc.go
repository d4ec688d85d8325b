// Package jsonrpc is the JSON-RPC that the gate and the signer speak to an agent. It reads calls
// strictly, so that no two programs can disagree on what one says.
package jsonrpc

import (
	"fmt"

	json "github.com/go-json-experiment/json/v1"
)

// Version is the only version of JSON-RPC that is read and written.
const Version = "2.0"

// The error codes of JSON-RPC and EIP-1474.
const (
	ParseError     = -32700
	InvalidRequest = -32600
	MethodNotFound = -32601
	InvalidParams  = -32602
	InternalError  = -32603
	Rejected       = -32003
)

// Call is one request together with its reply, which is filled in later.
type Call struct {
	Method string
	Params []json.RawMessage
	Reply
}

// Reply has a result or an error.
type Reply struct {
	Version string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id"`
	Result  json.RawMessage `json:"result,omitempty"`
	Error   *Error          `json:"error,omitempty"`
}

// Error is the error of a reply.
type Error struct {
	Code    int             `json:"code"`
	Message string          `json:"message"`
	Data    json.RawMessage `json:"data,omitempty"`
}

// NewError returns an error whose message names clearwatch, so that nobody takes it for the node's.
func NewError(code int, format string, args ...any) *Error {
	return &Error{Code: code, Message: "clearwatch: " + fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return e.Message }

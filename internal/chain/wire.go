package chain

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"slices"

	jsonv2 "github.com/go-json-experiment/json"
	json "github.com/go-json-experiment/json/v1"
)

type wireCall struct {
	Version string `json:"jsonrpc"`
	ID      int    `json:"id"`
	Method  string `json:"method"`
	Params  []any  `json:"params"`
}

type wireReply struct {
	ID     int             `json:"id"`
	Result json.RawMessage `json:"result"`
	Error  *NodeError      `json:"error"`
}

// inOnePass reads JSON as the standard library does, but checks its syntax along the way, and not in a pass of its own.
var inOnePass = jsonv2.JoinOptions(json.DefaultOptionsV1(), json.ReportErrorsWithLegacySemantics(false))

// exchange makes one HTTP request. Its error concerns all the calls. An error
// of one call is set on that call.
func (e *endpoint) exchange(ctx context.Context, calls []*Call) error {
	payload, err := encodeCalls(calls)
	if err != nil {
		return err
	}
	status, body, err := e.post(ctx, payload)
	if err != nil {
		return err
	}
	replies := parseReplies(body)
	if err := requestError(len(calls) > 1, status, body, replies); err != nil {
		return err
	}
	// An error about the request as a whole has no id, so the first call takes it.
	if isLoneError(replies) && replies[0].ID == 0 {
		replies[0].ID = 1
	}
	setErrors(calls, errors.New("it left the call unanswered"))
	for _, reply := range replies {
		if reply.ID >= 1 && reply.ID <= len(calls) {
			call := calls[reply.ID-1]
			call.err = e.applyReply(call, reply)
		}
	}
	return nil
}

// encodeCalls numbers the calls from 1. A single call goes as an object, and not as a batch of one.
func encodeCalls(calls []*Call) ([]byte, error) {
	batch := make([]wireCall, len(calls))
	for i, call := range calls {
		// The copy is never nil, so a call without parameters has [] and not null.
		params := append([]any{}, call.Params...)
		batch[i] = wireCall{Version: "2.0", ID: i + 1, Method: call.Method, Params: params}
	}
	if len(batch) == 1 {
		return json.Marshal(batch[0])
	}
	return json.Marshal(batch)
}

// parseReplies returns nothing for a body that is not JSON-RPC.
func parseReplies(body []byte) []wireReply {
	if isArray(body) {
		var list []wireReply
		if jsonv2.Unmarshal(body, &list, inOnePass) != nil {
			return nil
		}
		return list
	}
	var one wireReply
	err := jsonv2.Unmarshal(body, &one, inOnePass)
	if err != nil || one.Result == nil && one.Error == nil {
		return nil
	}
	return []wireReply{one}
}

func isArray(body []byte) bool { return bytes.HasPrefix(bytes.TrimSpace(body), []byte("[")) }

// requestError returns why a request failed as a whole, or nil if its replies can be read one by one.
func requestError(isBatch bool, status int, body []byte, replies []wireReply) error {
	switch {
	case status == http.StatusTooManyRequests:
		return errThrottled
	case isBatch && refusesBatch(status, body, replies):
		return errBatchRefused
	case len(replies) == 0 && status != http.StatusOK:
		return statusError(status)
	case len(replies) == 0:
		return errors.New("its answer is not JSON-RPC")
	case isBatch && isLoneError(replies) && replies[0].Error.isRateLimit():
		return errThrottled
	default:
		return nil
	}
}

func isLoneError(replies []wireReply) bool {
	return len(replies) == 1 && replies[0].Error != nil
}

// refusesBatch knows the ways in which endpoints say that a batch is too large:
// HTTP 413, one error in place of the array, or errors that speak of the batch.
func refusesBatch(status int, body []byte, replies []wireReply) bool {
	if status == http.StatusRequestEntityTooLarge {
		return true
	}
	isServerFailure := status >= http.StatusInternalServerError
	return slices.ContainsFunc(replies, func(reply wireReply) bool {
		if reply.Error == nil {
			return false
		}
		replacesArray := !isArray(body) && !isServerFailure && !reply.Error.isTemporary()
		return replacesArray || reply.Error.isAboutBatch()
	})
}

// applyReply stores a reply in its call. It returns an error if the reply is no answer.
func (e *endpoint) applyReply(call *Call, reply wireReply) error {
	if reply.Error != nil {
		return e.applyNodeError(call, reply.Error)
	}
	isNull := string(reply.Result) == "null"
	if reply.Result == nil || (isNull && !call.isVerbatim) {
		return errMissing
	}
	if json.Unmarshal(reply.Result, call.Result) != nil {
		return errMalformed
	}
	if call.validate != nil {
		return call.validate()
	}
	return nil
}

// applyNodeError stores a node's error in the call if it counts as an answer to that call, and returns it otherwise.
func (e *endpoint) applyNodeError(call *Call, failure *NodeError) error {
	failure.Message = withoutSecrets(failure.Message, e.URL)
	switch {
	case call.isVerbatim:
		failure.Data = failure.dataWithoutSecrets(e.URL)
		call.Failed = failure
		return nil
	case call.Optional && failure.isUnsupported():
		return ErrUnsupported
	case call.Executes && failure.isExecutionFailure():
		call.Failed = failure
		return nil
	default:
		return failure
	}
}

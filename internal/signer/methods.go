package signer

import (
	"context"
	"errors"
	"net/http"

	"github.com/ethereum/go-ethereum/common"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/clearwatch/clearwatch/client"
	"github.com/clearwatch/clearwatch/internal/jsonrpc"
	"github.com/clearwatch/clearwatch/verdict"
)

// The outcomes with which an error starts.
const (
	notSent   = "not sent"
	notSigned = "not signed"
	noAnswer  = "not served"
)

// method is one that the signer answers itself.
type method struct {
	answer func(c *caller, ctx context.Context, params []jsontext.Value) (any, error)
	// outcome says what it means when answer fails.
	outcome string
}

var methods = map[string]method{
	"eth_accounts":           {(*caller).accounts, noAnswer},
	"eth_requestAccounts":    {(*caller).accounts, noAnswer},
	"eth_sendTransaction":    {(*caller).sendTransaction, notSent},
	"eth_signTransaction":    {(*caller).signTransaction, notSigned},
	"eth_signTypedData":      {(*caller).signTypedData, notSigned},
	"eth_signTypedData_v4":   {(*caller).signTypedData, notSigned},
	"personal_sign":          {(*caller).personalSign, notSigned},
	"eth_sign":               {(*caller).ethSign, notSigned},
	"wallet_sendCalls":       {(*caller).sendCalls, notSent},
	"wallet_getCallsStatus":  {(*caller).callsStatus, noAnswer},
	"wallet_getCapabilities": {(*caller).capabilities, noAnswer},
}

// isForGate reports whether a method needs no key. The gate judges a signed transaction or user operation itself.
func isForGate(name string) bool {
	return jsonrpc.IsRead(name) || jsonrpc.IsForBundler(name) || name == "eth_sendRawTransaction"
}

// answer keeps the caller's order, so a read sees the sends before it. The calls between two signatures share a request to the gate.
func (c *caller) answer(ctx context.Context, calls []*jsonrpc.Call) {
	var waiting []*jsonrpc.Call
	for _, call := range calls {
		if call.Error != nil {
			continue
		}
		own, isOwn := methods[call.Method]
		switch {
		case isOwn:
			c.forward(ctx, waiting)
			waiting = nil
			c.answerOwn(ctx, own, call)
		case isForGate(call.Method):
			waiting = append(waiting, call)
		default:
			call.Error = refusal(call.Method)
		}
	}
	c.forward(ctx, waiting)
}

func (c *caller) answerOwn(ctx context.Context, own method, call *jsonrpc.Call) {
	result, err := own.answer(c, ctx, call.Params)
	if err == nil {
		call.Result, err = json.Marshal(result)
	}
	if err != nil {
		call.Error = asReply(own.outcome, err)
		c.Log.Info(own.outcome, "method", call.Method, "chain", c.chainID, "why", verdict.Clean(call.Error.Message, 400))
	}
}

func (c *caller) forward(ctx context.Context, calls []*jsonrpc.Call) {
	if len(calls) == 0 {
		return
	}
	if err := c.gate.batch(ctx, calls...); err != nil {
		for _, call := range calls {
			call.Error = asReply(noAnswer, err)
		}
	}
	for _, call := range calls {
		c.rememberOperations(call)
	}
}

// refusal is worded as geth's is, since clients go by those words to fall back on another method.
func refusal(name string) *jsonrpc.Error {
	code := jsonrpc.Rejected
	if name == "wallet_sendTransaction" {
		// viem tries this after eth_sendTransaction has failed. It shows the first error only if this one has this code.
		code = jsonrpc.MethodNotFound
	}
	return jsonrpc.NewError(code, "the method %s does not exist at the signer", verdict.Quote(name))
}

// asReply words an error for the agent. One that is from the node or the gate, such as a revert, stays as it is.
func asReply(outcome string, err error) *jsonrpc.Error {
	if reply, isReply := errors.AsType[*jsonrpc.Error](err); isReply {
		return reply
	}
	if stop, isStop := errors.AsType[*client.StopError](err); isStop {
		return jsonrpc.Stopped(outcome, stop.Verdict)
	}
	if _, mayBeSent := errors.AsType[*maybeSentError](err); mayBeSent {
		return jsonrpc.NewError(jsonrpc.InternalError, "%v", err)
	}
	code := jsonrpc.InternalError
	if failure, isHTTP := errors.AsType[*client.APIError](err); isHTTP && failure.Status == http.StatusBadRequest {
		code = jsonrpc.InvalidParams
	}
	if failure, isHTTP := errors.AsType[*client.APIError](err); isHTTP && failure.Status == http.StatusForbidden {
		code = jsonrpc.Rejected
	}
	if isUnreliableVerdict(err) || errors.Is(err, errReplaced) {
		code = jsonrpc.Rejected
	}
	return jsonrpc.NewError(code, "%s: %v", outcome, err)
}

func isUnreliableVerdict(err error) bool {
	for _, cause := range []error{
		client.ErrForged, client.ErrForeign, client.ErrExpired, client.ErrMismatch, errNotAnswer, errTooOld, errUsed, errWithdrawn,
	} {
		if errors.Is(err, cause) {
			return true
		}
	}
	return false
}

func invalid(format string, args ...any) error {
	return jsonrpc.NewError(jsonrpc.InvalidParams, format, args...)
}

// readParams reads one parameter into each target. It refuses an unknown member, since to drop one is to sign something else.
func readParams(params []jsontext.Value, targets ...any) error {
	if len(params) != len(targets) {
		return invalid("the method takes %d parameters, not %d", len(targets), len(params))
	}
	for i, param := range params {
		if err := json.Unmarshal(param, targets[i], json.RejectUnknownMembers(true)); err != nil {
			return unreadable(i, err)
		}
	}
	return nil
}

func unreadable(index int, err error) error {
	cause, isSemantic := errors.AsType[*json.SemanticError](err)
	if !isSemantic {
		return invalid("params[%d] cannot be read", index)
	}
	place := verdict.Quote(string(cause.JSONPointer))
	switch {
	case errors.Is(err, json.ErrUnknownName):
		return invalid("params[%d] has the member %s, which the signer does not know", index, place)
	case cause.Err == nil:
		return invalid("params[%d] has the wrong kind of value at %s", index, place)
	default:
		return invalid("params[%d] cannot be read at %s: %s", index, place, verdict.Clean(cause.Err.Error(), 200))
	}
}

func (c *caller) accounts(context.Context, []jsontext.Value) (any, error) {
	return []common.Address{c.Key.Address()}, nil
}

// checkAccount refuses a request for another key. One that names no account is for this one.
func (c *caller) checkAccount(account *common.Address) error {
	if account != nil && *account != c.Key.Address() {
		return jsonrpc.NewError(jsonrpc.Rejected, "the signer has the key of %s, not of %s", c.Key.Address(), account)
	}
	return nil
}

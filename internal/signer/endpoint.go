package signer

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/client"
	"github.com/clearwatch/clearwatch/internal/jsonrpc"
	"github.com/clearwatch/clearwatch/verdict"
)

const (
	requestTimeout = 2 * time.Minute
	maxAnswerBytes = 256 << 20
)

// newHTTPClient uses no proxy and follows no redirect, since either would take a token elsewhere.
func newHTTPClient() *http.Client {
	return &http.Client{
		Transport:     &http.Transport{MaxIdleConnsPerHost: 64, IdleConnTimeout: 30 * time.Second},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Timeout:       requestTimeout,
	}
}

// endpoint is a JSON-RPC server that the signer calls: the gate, or an upstream signer.
type endpoint struct {
	name  string // for errors, since the URL may hold a secret
	url   string
	token string // empty for none
	// prefer is the Prefer header, or empty for none.
	prefer string
	http   *http.Client
}

type wireCall struct {
	Version string            `json:"jsonrpc"`
	ID      int               `json:"id"`
	Method  string            `json:"method"`
	Params  []json.RawMessage `json:"params"`
}

// newCall is for parameters of the signer's own, which always encode.
func newCall(method string, params ...any) *jsonrpc.Call {
	call := &jsonrpc.Call{Method: method}
	for _, param := range params {
		encoded, _ := json.Marshal(param)
		call.Params = append(call.Params, encoded)
	}
	return call
}

func toWire(id int, call *jsonrpc.Call) wireCall {
	return wireCall{Version: jsonrpc.Version, ID: id, Method: call.Method, Params: append([]json.RawMessage{}, call.Params...)}
}

// call makes one call. The server's own error is a *jsonrpc.Error.
func (e endpoint) call(ctx context.Context, result any, method string, params ...any) error {
	call := newCall(method, params...)
	if err := e.post(ctx, toWire(1, call), &call.Reply); err != nil {
		return err
	}
	return resultOf(call, result)
}

// batch makes calls in one request, and fills in the result or the error of each.
func (e endpoint) batch(ctx context.Context, calls ...*jsonrpc.Call) error {
	questions := make([]wireCall, len(calls))
	for i, call := range calls {
		questions[i] = toWire(i, call)
	}
	var replies []jsonrpc.Reply
	if err := e.post(ctx, questions, &replies); err != nil {
		return err
	}
	// Only the gate gets batches, and it answers in order.
	for i, call := range calls {
		if i >= len(replies) || string(replies[i].ID) != strconv.Itoa(i) {
			return fmt.Errorf("%s did not answer every call", e.name)
		}
		call.Result = replies[i].Result
		call.Error = replies[i].Error
	}
	return nil
}

func resultOf(call *jsonrpc.Call, result any) error {
	if call.Error != nil {
		return call.Error
	}
	if json.Unmarshal(call.Result, result) != nil {
		return fmt.Errorf("the answer to %s cannot be read", call.Method)
	}
	return nil
}

func (e endpoint) post(ctx context.Context, question, answer any) error {
	body, err := json.Marshal(question)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.url, bytes.NewReader(body))
	if err != nil {
		return fmt.Errorf("the URL of %s is not valid", e.name)
	}
	request.Header.Set("Content-Type", "application/json")
	if e.token != "" {
		request.Header.Set("Authorization", "Bearer "+e.token)
	}
	if e.prefer != "" {
		request.Header.Set("Prefer", e.prefer)
	}
	response, err := e.http.Do(request)
	if withURL, hasURL := errors.AsType[*url.Error](err); hasURL {
		err = withURL.Err
	}
	if err != nil {
		return fmt.Errorf("no answer from %s: %w", e.name, err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes))
	if err != nil {
		return fmt.Errorf("no answer from %s: %w", e.name, err)
	}
	if response.StatusCode != http.StatusOK {
		return httpFailure(response.StatusCode, text)
	}
	if json.Unmarshal(text, answer) != nil {
		return fmt.Errorf("the answer of %s is not JSON-RPC", e.name)
	}
	return nil
}

// httpFailure reads an answer whose status is not 200. It has a JSON-RPC error, or else the daemon's plain one.
func httpFailure(status int, text []byte) error {
	var reply jsonrpc.Reply
	if json.Unmarshal(text, &reply) == nil && reply.Error != nil {
		return reply.Error
	}
	var plain struct{ Error string }
	// Any other body leaves the message empty.
	_ = json.Unmarshal(text, &plain)
	return &client.APIError{Status: status, Message: cmp.Or(verdict.Clean(plain.Error, 400), http.StatusText(status))}
}

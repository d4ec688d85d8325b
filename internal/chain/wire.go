package chain

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strconv"
	"time"

	json "github.com/go-json-experiment/json/v1" // as encoding/json, but far faster on long strings such as code
)

const (
	attemptTimeout = 4 * time.Second
	maxReplyBytes  = 32 << 20
	maxQuiet       = time.Minute // the longest Retry-After that is obeyed
)

// httpClient follows no redirect: it could carry the URL's key to another host.
var httpClient = &http.Client{
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	Transport: &http.Transport{
		Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true,
		MaxIdleConnsPerHost: 64, IdleConnTimeout: time.Minute,
	},
}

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

// exchange makes one HTTP request. Its error concerns all the calls; a fault
// of one call is set on that call.
func (e *endpoint) exchange(ctx context.Context, calls []*Call) error {
	wire := make([]wireCall, len(calls))
	for i, call := range calls {
		wire[i] = wireCall{"2.0", i + 1, call.Method, append([]any{}, call.Params...)}
	}
	var message any = wire
	if len(wire) == 1 {
		message = wire[0]
	}
	status, body, err := e.post(ctx, message)
	if err != nil {
		return err
	}
	replies := parseReplies(body)
	switch {
	case status == http.StatusTooManyRequests:
		return errThrottled
	case len(calls) > 1 && refusesBatch(status, body, replies):
		return errBatchRefused
	case len(replies) == 0 && status != http.StatusOK:
		return statusError(status)
	case len(replies) == 0:
		return errors.New("its answer is not JSON-RPC")
	case len(calls) > 1 && len(replies) == 1 && replies[0].Error != nil && replies[0].Error.aboutRate():
		return errThrottled
	case len(replies) == 1 && replies[0].ID == 0 && replies[0].Error != nil:
		replies[0].ID = 1 // an error about the request as a whole has no id
	}
	setFault(calls, errors.New("it left the call unanswered"))
	for _, reply := range replies {
		if reply.ID >= 1 && reply.ID <= len(calls) {
			calls[reply.ID-1].fault = e.settle(calls[reply.ID-1], reply)
		}
	}
	return nil
}

func (e *endpoint) post(ctx context.Context, message any) (status int, body []byte, err error) {
	if err := e.awaitTurn(ctx); err != nil {
		return 0, nil, err
	}
	payload, err := json.Marshal(message)
	if err != nil {
		return 0, nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.URL, bytes.NewReader(payload))
	if err != nil {
		return 0, nil, errors.New("its URL is not valid")
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := httpClient.Do(request)
	if err != nil {
		return 0, nil, WithoutAddress(err)
	}
	defer response.Body.Close()
	if seconds, err := strconv.Atoi(response.Header.Get("Retry-After")); err == nil && response.StatusCode != http.StatusOK {
		e.mu.Lock()
		e.quietUntil = time.Now().Add(min(time.Duration(seconds)*time.Second, maxQuiet))
		e.mu.Unlock()
	}
	if body, err = io.ReadAll(io.LimitReader(response.Body, maxReplyBytes)); err != nil {
		return 0, nil, WithoutAddress(err)
	}
	return response.StatusCode, body, nil
}

// awaitTurn waits out a short Retry-After, and fails at once on a long one so
// that another endpoint gets the call.
func (e *endpoint) awaitTurn(ctx context.Context) error {
	e.mu.Lock()
	wait := time.Until(e.quietUntil)
	e.mu.Unlock()
	if wait <= 0 {
		return nil
	}
	if wait > attemptTimeout {
		return errThrottled
	}
	select {
	case <-time.After(wait):
		return nil
	case <-ctx.Done():
		return errThrottled
	}
}

// parseReplies returns nothing for a body that is not JSON-RPC.
func parseReplies(body []byte) []wireReply {
	var list []wireReply
	if json.Unmarshal(body, &list) == nil {
		return list
	}
	var one wireReply
	if json.Unmarshal(body, &one) == nil && (one.Result != nil || one.Error != nil) {
		return []wireReply{one}
	}
	return nil
}

// refusesBatch knows the ways in which endpoints say that a batch is too large:
// HTTP 413, one error in place of the array, or errors that speak of the batch.
func refusesBatch(status int, body []byte, replies []wireReply) bool {
	if status == http.StatusRequestEntityTooLarge {
		return true
	}
	isArray := bytes.HasPrefix(bytes.TrimSpace(body), []byte("["))
	return slices.ContainsFunc(replies, func(r wireReply) bool {
		return r.Error != nil && (r.Error.aboutBatch() || !isArray && status < http.StatusInternalServerError && !r.Error.passing())
	})
}

// settle stores a reply in its call, and returns the fault if it is no answer.
func (e *endpoint) settle(call *Call, reply wireReply) error {
	if failure := reply.Error; failure != nil {
		failure.Message = withoutSecrets(failure.Message, e.URL)
		switch {
		case call.verbatim:
			failure.Data = failure.dataWithoutSecrets(e.URL)
		case call.Optional && failure.unsupported():
			return ErrUnsupported
		case !call.Executes || !failure.aboutExecution():
			return failure
		}
		call.Failed = failure
		return nil
	}
	if reply.Result == nil || string(reply.Result) == "null" && !call.verbatim {
		return errMissing
	}
	if json.Unmarshal(reply.Result, call.Result) != nil {
		return errMalformed
	}
	if call.accept != nil {
		return call.accept()
	}
	return nil
}

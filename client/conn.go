package client

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/verdict"
)

const (
	// answerTimeout is longer than a guard takes to give up on a request, and than its longest wait for the operator.
	answerTimeout = time.Minute
	// maxAnswer is several times the largest page of verdicts.
	maxAnswer = 64 << 20
)

var errBadURL = errors.New("the guard's URL is not valid; write it as http://127.0.0.1:7730")

// Conn carries bytes to and from any route of a guard. It verifies nothing, so decide what to sign with a [Client].
//
// An answer with any status but 200 is an [*APIError]. A redirect is never followed, since it could take the token elsewhere.
type Conn struct {
	URL    string
	Token  string
	Header http.Header  // sent with every request; may be nil
	HTTP   *http.Client // nil for the default
}

// Check returns the verdict on a request in any form that the guard reads.
func (c *Conn) Check(ctx context.Context, request []byte) (json.RawMessage, error) {
	return c.exchangeInTime(ctx, http.MethodPost, "/v1/check", request)
}

// Settle approves or denies a review, and returns the verdict that supersedes it. It takes the operator's token.
func (c *Conn) Settle(ctx context.Context, id string, approve bool) (json.RawMessage, error) {
	action := "/deny"
	if approve {
		action = "/approve"
	}
	return c.exchangeInTime(ctx, http.MethodPost, verdictPath(id)+action, nil)
}

// MCP exchanges one JSON-RPC message with the guard's MCP server.
func (c *Conn) MCP(ctx context.Context, message []byte) ([]byte, error) {
	return c.exchangeInTime(ctx, http.MethodPost, "/mcp", message)
}

// Get reads a route.
func (c *Conn) Get(ctx context.Context, path string, query url.Values) (json.RawMessage, error) {
	return c.exchangeInTime(ctx, http.MethodGet, path+"?"+query.Encode(), nil)
}

// Post sends to a route, and waits for as long as that takes.
func (c *Conn) Post(ctx context.Context, path string, body []byte) (json.RawMessage, error) {
	return c.exchange(ctx, http.MethodPost, path, body)
}

// Stream reads a route with no bound on time or size. The caller closes the answer.
func (c *Conn) Stream(ctx context.Context, path string, query url.Values) (io.ReadCloser, error) {
	return c.open(ctx, http.MethodGet, path+"?"+query.Encode(), nil)
}

func verdictPath(id string) string { return "/v1/verdicts/" + url.PathEscape(id) }

func (c *Conn) exchangeInTime(ctx context.Context, method, path string, body []byte) (json.RawMessage, error) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	return c.exchange(ctx, method, path, body)
}

func (c *Conn) exchange(ctx context.Context, method, path string, body []byte) (json.RawMessage, error) {
	answer, err := c.open(ctx, method, path, body)
	if err != nil {
		return nil, err
	}
	defer answer.Close()
	return readAnswer(answer)
}

func readAnswer(body io.Reader) ([]byte, error) {
	answer, err := io.ReadAll(io.LimitReader(body, maxAnswer+1))
	if err != nil {
		return nil, err
	}
	if len(answer) > maxAnswer {
		return nil, fmt.Errorf("the answer is larger than the limit of %d MiB", maxAnswer>>20)
	}
	return answer, nil
}

// open returns the body of an answer that is no refusal.
func (c *Conn) open(ctx context.Context, method, path string, body []byte) (io.ReadCloser, error) {
	request, err := c.newRequest(ctx, method, path, body)
	if err != nil {
		return nil, err
	}
	// This is a copy, so the caller's client keeps its own policy on redirects.
	sender := *cmp.Or(c.HTTP, http.DefaultClient)
	sender.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	response, err := sender.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		// The outer error would repeat the URL, which may hold a secret.
		return nil, failure.Err
	}
	if err != nil {
		return nil, err
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	defer response.Body.Close()
	return nil, readRefusal(response)
}

func (c *Conn) newRequest(ctx context.Context, method, path string, body []byte) (*http.Request, error) {
	base, err := baseURL(c.URL)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, method, base+path, bytes.NewReader(body))
	if err != nil {
		return nil, errBadURL
	}
	request.Header.Set("Authorization", "Bearer "+c.Token)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json, text/event-stream")
	// With an idempotency key, a transport may safely send the request again.
	request.Header.Set("Idempotency-Key", rand.Text())
	maps.Copy(request.Header, c.Header)
	return request, nil
}

// baseURL returns what a route's path is appended to.
func baseURL(given string) (string, error) {
	// People paste the URL that their MCP client has.
	base := strings.TrimSuffix(strings.TrimSuffix(strings.TrimSpace(given), "/"), "/mcp")
	parsed, err := url.Parse(base)
	if err != nil || parsed.Host == "" || strings.ContainsAny(base, "?#") {
		return "", errBadURL
	}
	return base, nil
}

// readRefusal returns the guard's own error, or quotes the answer if it has another form.
func readRefusal(response *http.Response) error {
	answer, err := readAnswer(response.Body)
	if err != nil {
		return err
	}
	status := response.StatusCode
	if response.Header.Get("Location") != "" {
		const format = "the guard's URL redirects (HTTP %d), and the token is sent nowhere else; give the final URL"
		return &APIError{Status: status, Message: fmt.Sprintf(format, status)}
	}
	var refusal struct{ Error string }
	if err := json.Unmarshal(answer, &refusal); err != nil || refusal.Error == "" {
		return &APIError{Status: status, Message: fmt.Sprintf("the guard answered HTTP %d: %s", status, verdict.Quote(string(answer)))}
	}
	return &APIError{Status: status, Message: verdict.Clean(refusal.Error, 1000)}
}

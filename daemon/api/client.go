package api

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/guard"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

// answerTimeout is longer than a guard takes to give up on a request.
const answerTimeout = time.Minute

// Client talks to a guard.
type Client struct {
	URL       string
	Token     string
	Defaults  request.Defaults
	Transport http.RoundTripper // nil for the default
}

// Check returns the verdict on a request.
func (c *Client) Check(ctx context.Context, input []byte) (json.RawMessage, error) {
	return c.postWithTimeout(ctx, checkPath, input)
}

// Settle approves or denies a verdict, and returns the one that supersedes it.
func (c *Client) Settle(ctx context.Context, id string, approve bool) (json.RawMessage, error) {
	action := "/deny"
	if approve {
		action = "/approve"
	}
	return c.postWithTimeout(ctx, "/v1/verdicts/"+url.PathEscape(id)+action, nil)
}

// MCP exchanges one JSON-RPC message with the guard's MCP server.
func (c *Client) MCP(ctx context.Context, message []byte) ([]byte, error) {
	return c.postWithTimeout(ctx, "/mcp", message)
}

// Backup writes a backup of the guard's store to w, and fails unless all of it came.
func (c *Client) Backup(ctx context.Context, w io.Writer) error {
	backup, err := c.open(ctx, http.MethodGet, BackupPath, nil)
	if err != nil {
		return err
	}
	defer backup.Close()
	return store.Unpack(io.Discard, io.TeeReader(backup, w))
}

// Get reads a route.
func (c *Client) Get(ctx context.Context, path string, query url.Values) (json.RawMessage, error) {
	// An audit has no timeout, because it takes longer as the log grows.
	if path != auditPath {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, answerTimeout)
		defer cancel()
	}
	return c.do(ctx, http.MethodGet, path+"?"+query.Encode(), nil)
}

// Post sends to a route, and waits for as long as that takes.
func (c *Client) Post(ctx context.Context, path string, body []byte) (json.RawMessage, error) {
	return c.do(ctx, http.MethodPost, path, body)
}

func (c *Client) postWithTimeout(ctx context.Context, path string, body []byte) (json.RawMessage, error) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	return c.do(ctx, http.MethodPost, path, body)
}

func (c *Client) do(ctx context.Context, method, path string, body []byte) (json.RawMessage, error) {
	answer, err := c.open(ctx, method, path, body)
	if err != nil {
		return nil, err
	}
	defer answer.Close()
	return io.ReadAll(answer)
}

// open returns the body of an answer that is no refusal.
func (c *Client) open(ctx context.Context, method, path string, body []byte) (io.ReadCloser, error) {
	message, err := c.newRequest(ctx, method, path, body)
	if err != nil {
		return nil, err
	}
	client := &http.Client{Transport: c.Transport}
	response, err := client.Do(message)
	if failure, ok := errors.AsType[*url.Error](err); ok {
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

func (c *Client) newRequest(ctx context.Context, method, path string, body []byte) (*http.Request, error) {
	// People paste the URL that their MCP client has.
	base := strings.TrimSuffix(strings.TrimSuffix(c.URL, "/"), "/mcp")
	message, err := http.NewRequestWithContext(ctx, method, base+path, bytes.NewReader(body))
	if err != nil || message.URL.Host == "" {
		return nil, errors.New("the guard's URL is not valid; write it as http://127.0.0.1:7730")
	}
	message.Header.Set("Authorization", "Bearer "+c.Token)
	message.Header.Set("Content-Type", "application/json")
	message.Header.Set("Accept", "application/json, text/event-stream")
	// With an idempotency key, a transport may safely send the request again.
	message.Header.Set(guard.KeyHeader, rand.Text())
	message.Header.Set(guard.ChainHeader, c.Defaults.Chain)
	message.Header.Set(guard.WalletHeader, c.Defaults.Wallet)
	return message, nil
}

// readRefusal returns the guard's own error, or quotes the answer if it has another form.
func readRefusal(response *http.Response) error {
	answer, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	var refusal struct{ Error string }
	if err := json.Unmarshal(answer, &refusal); err != nil || refusal.Error == "" {
		return fmt.Errorf("the guard answered HTTP %d: %s", response.StatusCode, verdict.Quote(string(answer)))
	}
	return errors.New(verdict.Clean(refusal.Error, 1000))
}

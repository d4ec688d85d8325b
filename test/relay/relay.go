// Package relay stands between a test and a real node, to count what is asked
// and to misbehave as hosted endpoints do.
package relay

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/ethereum/go-ethereum/common/hexutil"
	json "github.com/go-json-experiment/json/v1"
)

// Call is one JSON-RPC call.
type Call struct {
	Version string            `json:"jsonrpc"`
	ID      json.RawMessage   `json:"id"`
	Method  string            `json:"method"`
	Params  []json.RawMessage `json:"params"`
}

// Relay is a running relay.
type Relay struct {
	URL  string
	node string

	mu        sync.Mutex
	requests  [][]Call
	onRequest func(http.ResponseWriter, *http.Request, []Call) bool
	onCall    func(*Call) string

	refusesOverrides atomic.Bool
}

// Start relays to a node until the test ends.
func Start(t testing.TB, node string) *Relay {
	r := &Relay{node: node}
	server := httptest.NewServer(r)
	t.Cleanup(server.Close)
	r.URL = server.URL
	return r
}

// OnRequest lets hook answer a whole HTTP request, which it does by returning true.
func (r *Relay) OnRequest(hook func(http.ResponseWriter, *http.Request, []Call) bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.onRequest = hook
}

// OnCall lets hook change a call, or answer it by returning Result, Error or Drop.
func (r *Relay) OnCall(hook func(*Call) string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.onCall = hook
}

// Drop leaves a call out of the reply.
const Drop = "drop"

// Result answers a call with the given JSON.
func Result(value string) string { return `"result":` + value }

// Error answers a call with an error.
func Error(code int, message string) string {
	return fmt.Sprintf(`"error":{"code":%d,"message":%q}`, code, message)
}

// Without makes the node lack some methods, and say so as geth does.
func (r *Relay) Without(methods ...string) {
	r.OnCall(func(call *Call) string {
		if slices.Contains(methods, call.Method) {
			return Error(-32601, "the method "+call.Method+" does not exist/is not available")
		}
		return ""
	})
}

// WithoutOverrides makes eth_call take no state overrides, so that each thing is read by a call of its own. It returns r.
func (r *Relay) WithoutOverrides() *Relay {
	r.refusesOverrides.Store(true)
	return r
}

// Take returns the HTTP requests since the last Take, each as its calls.
func (r *Relay) Take() [][]Call {
	r.mu.Lock()
	defer r.mu.Unlock()
	requests := r.requests
	r.requests = nil
	return requests
}

func (r *Relay) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	body, _ := io.ReadAll(request.Body)
	isBatch := bytes.HasPrefix(body, []byte("["))
	if !isBatch {
		body = fmt.Appendf(nil, "[%s]", body)
	}
	var calls []Call
	if err := json.Unmarshal(body, &calls); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	r.mu.Lock()
	r.requests = append(r.requests, slices.Clone(calls))
	onRequest := r.onRequest
	onCall := r.onCall
	r.mu.Unlock()
	if onRequest != nil && onRequest(w, request, calls) {
		return
	}
	replies, err := r.answer(calls, onCall)
	switch {
	case err != nil:
		http.Error(w, err.Error(), http.StatusBadGateway)
	case isBatch:
		_ = json.NewEncoder(w).Encode(replies)
	case len(replies) > 0:
		_, _ = w.Write(replies[0])
	}
}

func (r *Relay) answer(calls []Call, onCall func(*Call) string) ([]json.RawMessage, error) {
	var (
		own, relayed []json.RawMessage
		forward      []Call
	)
	for _, call := range calls {
		var answer string
		if r.refusesOverrides.Load() && call.HasOverrides() {
			answer = Error(-32602, "too many arguments, want at most 2")
		} else if onCall != nil {
			answer = onCall(&call)
		}
		if answer == "" {
			forward = append(forward, call)
		} else if answer != Drop {
			own = append(own, fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,%s}`, call.ID, answer))
		}
	}
	if len(forward) == 0 {
		return own, nil
	}
	body, _ := json.Marshal(forward)
	response, err := http.Post(r.node, "application/json", bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	err = json.NewDecoder(response.Body).Decode(&relayed)
	return append(own, relayed...), err
}

// IsForHead reports whether the call asks for the newest block.
func (c *Call) IsForHead() bool {
	return c.Method == "eth_getBlockByNumber" && string(c.Params[0]) == `"latest"`
}

// HasOverrides reports whether the call is an eth_call with state overrides.
func (c *Call) HasOverrides() bool { return c.Method == "eth_call" && len(c.Params) > 2 }

// Span returns how many blocks a call of eth_getLogs asks about. It is zero for any other method.
func (c *Call) Span() uint64 {
	var query struct{ FromBlock, ToBlock hexutil.Uint64 }
	if c.Method != "eth_getLogs" || json.Unmarshal(c.Params[0], &query) != nil {
		return 0
	}
	return uint64(query.ToBlock-query.FromBlock) + 1
}

// Throttles holds the ways in which providers refuse a call, inside HTTP 200, because too many were made.
var Throttles = map[string]string{
	"Base":      Error(-32011, "request limit reached"),
	"QuickNode": Error(-32007, "15/second request limit reached"),
	"Alchemy":   Error(429, "Your app has exceeded its compute units per second capacity"),
}

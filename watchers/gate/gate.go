// Package gate is a JSON-RPC endpoint that stands in for an agent's node. It
// passes reads on, and relays a transaction only when a verdict authorises it.
//
// The node never gets the caller's text. Each call is written anew from what was
// read here, so the two cannot disagree on which method it names.
package gate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"time"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/guard"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/verdict"
)

const writeTimeout = time.Minute

// Gate serves a route whose pattern has the wildcard {chain}. It checks no token.
type Gate struct {
	Service *guard.Service
	Chains  chain.Clients
	Log     *slog.Logger
}

func (g *Gate) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	network := g.Service.Chains().Find(r.PathValue("chain"))
	if network == nil {
		name := verdict.Quote(r.PathValue("chain"))
		writeError(w, http.StatusNotFound, newError(invalidRequest, "there is no chain %s; the config has %s", name, g.Service.Chains()))
		return
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, request.MaxBytes))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		writeError(w, http.StatusRequestEntityTooLarge, newError(invalidRequest, "%v", request.ErrTooLarge))
		return
	}
	if err != nil {
		writeError(w, http.StatusBadRequest, newError(parseError, "the request's body was cut short"))
		return
	}
	calls, isBatch, failure := parse(body)
	if failure != nil {
		writeError(w, http.StatusOK, failure)
		return
	}
	g.answer(r.Context(), g.Chains[network.ID], calls)
	replies := make([]reply, len(calls))
	for i, call := range calls {
		replies[i] = call.reply
	}
	if isBatch {
		writeJSON(w, http.StatusOK, replies)
	} else {
		writeJSON(w, http.StatusOK, replies[0])
	}
}

// answer keeps the caller's order: a read sees the sends before it, and so does
// the next send's verdict. The reads between two sends share a request.
func (g *Gate) answer(ctx context.Context, node *chain.Client, calls []*call) {
	var waiting []*call
	for _, call := range calls {
		if call.Error != nil {
			continue
		}
		switch {
		case readMethods[call.Method]:
			waiting = append(waiting, call)
		case call.Method == sendRaw:
			forward(ctx, node, waiting...)
			waiting = nil
			g.send(ctx, node, call)
		default:
			call.Error = refusal(call.Method)
		}
	}
	forward(ctx, node, waiting...)
}

// forward puts calls to the node in one request, and fills in their replies.
func forward(ctx context.Context, node *chain.Client, calls ...*call) {
	questions := make([]chain.Question, len(calls))
	for i, call := range calls {
		questions[i] = call.Question
	}
	for i, answer := range node.Forward(ctx, questions...) {
		call := calls[i]
		switch {
		case answer.Failed != nil:
			call.Error = (*rpcError)(answer.Failed)
		case errors.Is(answer.Err, chain.ErrUnsupported):
			call.Error = newError(methodNotFound, "the method %s does not exist on the node", call.Method)
		case answer.Err != nil:
			call.Error = newError(internalError, "no answer from the node: %v", answer.Err)
		default:
			call.Result = answer.Result
		}
	}
}

func newError(code int, format string, args ...any) *rpcError {
	return &rpcError{Code: code, Message: "clearwatch: " + fmt.Sprintf(format, args...)}
}

func writeError(w http.ResponseWriter, status int, failure *rpcError) {
	writeJSON(w, status, reply{Version: version, Error: failure})
}

func writeJSON(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	// Without a deadline, a client that never reads keeps its answer in memory and its place among the token's requests.
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(writeTimeout))
	w.WriteHeader(status)
	// Encoding fails only when the client is gone.
	_ = json.NewEncoder(w).Encode(value)
}

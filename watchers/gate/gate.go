// Package gate is a JSON-RPC endpoint that stands in for an agent's node and bundler. It passes
// reads on, and relays a transaction or a user operation only when a verdict authorises it.
//
// The node never gets the caller's text. Each call is written anew from what was
// read here, so the two cannot disagree on which method it names.
package gate

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"time"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/guard"
	"github.com/clearwatch/clearwatch/internal/jsonrpc"
	"github.com/clearwatch/clearwatch/verdict"
)

// Gate serves a route whose pattern has the wildcard {chain}. It checks no token.
type Gate struct {
	Service *guard.Service
	Chains  chain.Clients
	// Bundlers has a client for each chain that has a bundler.
	Bundlers chain.Clients
	Log      *slog.Logger
	// Hold is how long a call that is stopped for review waits for the operator.
	Hold time.Duration

	holds holds
}

func (g *Gate) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	network := g.Service.Chains().Find(r.PathValue("chain"))
	if network == nil {
		name := verdict.Quote(r.PathValue("chain"))
		failure := jsonrpc.NewError(jsonrpc.InvalidRequest, "there is no chain %s; this guard has %s", name, g.Service.Chains())
		jsonrpc.WriteError(w, http.StatusNotFound, failure)
		return
	}
	ctx := g.withHoldEnd(r)
	jsonrpc.Serve(w, r, func(calls []*jsonrpc.Call) { g.answer(ctx, g.Chains[network.ID], calls) })
}

// answer keeps the caller's order: a read sees the sends before it, and so does
// the next send's verdict. The reads between two sends share a request.
func (g *Gate) answer(ctx context.Context, node *chain.Client, calls []*jsonrpc.Call) {
	var waiting []*jsonrpc.Call
	for _, call := range calls {
		if call.Error != nil {
			continue
		}
		switch {
		case jsonrpc.IsRead(call.Method):
			call.Error = hideDelegations(call)
			if call.Error == nil {
				waiting = append(waiting, call)
			}
		case jsonrpc.IsForBundler(call.Method):
			forward(ctx, node, waiting...)
			waiting = nil
			g.askBundler(ctx, node.Network, call)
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
func forward(ctx context.Context, node *chain.Client, calls ...*jsonrpc.Call) {
	questions := make([]chain.Question, len(calls))
	for i, call := range calls {
		questions[i] = chain.Question{Method: call.Method, Params: call.Params}
	}
	for i, answer := range node.Forward(ctx, questions...) {
		call := calls[i]
		switch {
		case answer.Failed != nil:
			call.Error = (*jsonrpc.Error)(answer.Failed)
		case errors.Is(answer.Err, chain.ErrUnsupported):
			call.Error = jsonrpc.NewError(jsonrpc.MethodNotFound, "the method %s does not exist on the node", call.Method)
		case answer.Err != nil:
			call.Error = jsonrpc.NewError(jsonrpc.InternalError, "no answer from %v", answer.Err)
		default:
			call.Result = answer.Result
		}
	}
}

package gate

import (
	"context"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/guard"
	"github.com/clearwatch/clearwatch/internal/jsonrpc"
	"github.com/clearwatch/clearwatch/internal/request"
)

// askBundler answers one of a bundler's methods.
func (g *Gate) askBundler(ctx context.Context, network *chain.Network, call *jsonrpc.Call) {
	bundler := g.Bundlers[network.ID]
	switch {
	case bundler == nil:
		call.Error = jsonrpc.NewError(jsonrpc.MethodNotFound,
			"the method %s does not exist at the gate: it needs a bundler, and %s is not set", call.Method, network.BundlerKey())
	case call.Method == jsonrpc.SendOperation:
		g.sendOperation(ctx, bundler, call)
	case jsonrpc.TakesDraft(call.Method):
		forwardDraft(ctx, bundler, call)
	default:
		forward(ctx, bundler, call)
	}
}

// sendOperation relays a user operation if its verdict authorises it.
func (g *Gate) sendOperation(ctx context.Context, bundler *chain.Client, call *jsonrpc.Call) {
	// A third parameter is refused, not dropped: some bundlers read conditions from it.
	if len(call.Params) != 2 {
		call.Error = jsonrpc.NewError(jsonrpc.InvalidParams, "%s takes two parameters, a user operation and its EntryPoint", call.Method)
		return
	}
	operation, err := request.ParseSignedOperation(call.Params[0], call.Params[1], bundler.Network)
	if err != nil {
		call.Error = jsonrpc.NewError(jsonrpc.InvalidParams, "not sent: %v", err)
		return
	}
	judge := func() (json.RawMessage, error) {
		return g.Service.GateOperation(ctx, bundler.Network.ID, operation.UserOperation)
	}
	if !g.admit(ctx, call, judge) {
		return
	}
	rewrite(call, operation)
	// The operation now counts as sent, so it goes out even if the caller has left.
	forward(context.WithoutCancel(ctx), bundler, call)
}

// forwardDraft passes on an estimate, or a question to a paymaster. Its operation has no verdict,
// so it goes without any signature with which the bundler could submit it.
func forwardDraft(ctx context.Context, bundler *chain.Client, call *jsonrpc.Call) {
	if len(call.Params) < 2 {
		call.Error = jsonrpc.NewError(jsonrpc.InvalidParams, "%s takes a user operation and its EntryPoint", call.Method)
		return
	}
	draft, err := request.ParseDraftOperation(call.Params[0], call.Params[1], bundler.Network)
	if err == nil {
		// A paymaster may sponsor at the operator's cost.
		err = guard.ScopeOf(ctx).Require(&draft.Sender)
	}
	if err == nil {
		draft.Signature, err = withPlaceholders(draft.Signature)
	}
	if err != nil {
		call.Error = jsonrpc.NewError(jsonrpc.InvalidParams, "not passed on: %v", err)
		return
	}
	if draft.Authorization != nil {
		draft.Authorization.Signature = authorizationPlaceholder
	}
	rewrite(call, draft)
	forward(ctx, bundler, call)
}

// rewrite puts what was read in the place of the caller's text, which a bundler might read otherwise.
func rewrite(call *jsonrpc.Call, operation request.Operation) {
	call.Params[0] = encode(operation.RPC(operation.Signature))
	call.Params[1] = encode(operation.EntryPoint)
}

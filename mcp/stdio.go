package mcp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"

	json "github.com/go-json-experiment/json/v1"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/clearwatch/clearwatch/internal/request"
)

// Forward sends one JSON-RPC message to a guard's Handler, and returns the reply.
type Forward func(ctx context.Context, message []byte) ([]byte, error)

// ServeStdio serves the tools on a pair of streams until the input ends. Each
// call is forwarded, since only the process that owns the home can sign. The
// client's session lives here, so it survives a change of owner.
func ServeStdio(
	ctx context.Context, forward Forward, chosen Toolsets, version string, in io.Reader, out io.Writer, log *slog.Logger,
) error {
	const workers = 32
	mcpServer := newServer(version, relay{serverCtx: ctx, forward: forward}, func(context.Context) Toolsets { return chosen })
	stdio := server.NewStdioServer(mcpServer)
	server.WithWorkerPoolSize(workers)(stdio)
	stdio.SetErrorLogger(slog.NewLogLogger(log.Handler(), slog.LevelWarn))
	if err := stdio.Listen(ctx, in, out); err != nil && ctx.Err() == nil {
		return err
	}
	return nil
}

// relay is the backend that forwards. It does not use a call's own context, which ends
// with the input: what was piped in still gets its answer.
type relay struct {
	serverCtx context.Context
	forward   Forward
}

func (r relay) signed(t tool) server.ToolHandlerFunc {
	return func(_ context.Context, call mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		if len(arguments(call)) >= MaxMessage {
			return nil, request.ErrTooLarge
		}
		params := fmt.Appendf(nil, `{"name":%q,"arguments":%s}`, t.name, arguments(call))
		return forwardCall[mcp.CallToolResult](r, mcp.MethodToolsCall, params)
	}
}

func (r relay) read(_ context.Context, uri string) (string, error) {
	params, _ := json.Marshal(mcp.ReadResourceParams{URI: uri})
	result, err := forwardCall[struct{ Contents [1]mcp.TextResourceContents }](r, mcp.MethodResourcesRead, params)
	if err != nil {
		return "", err
	}
	return result.Contents[0].Text, nil
}

func (r relay) resources(context.Context) ([]mcp.Resource, error) {
	result, err := forwardCall[mcp.ListResourcesResult](r, mcp.MethodResourcesList, []byte("{}"))
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(result.Resources, func(resource mcp.Resource) bool { return resource.URI == verdictsURI }), nil
}

func forwardCall[T any](r relay, method mcp.MCPMethod, params []byte) (*T, error) {
	body, err := r.forward(r.serverCtx, fmt.Appendf(nil, `{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`, method, params))
	if err != nil {
		return nil, err
	}
	var reply struct {
		Result *T
		Error  mcp.JSONRPCErrorDetails
	}
	if err := json.Unmarshal(body, &reply); err != nil {
		return nil, fmt.Errorf("read the guard's reply: %w", err)
	}
	if reply.Error.Code == mcp.INVALID_PARAMS {
		return nil, server.NewHandlerError(invalidParamsError(reply.Error.Message))
	}
	if reply.Result == nil {
		return nil, errors.New(reply.Error.Message)
	}
	return reply.Result, nil
}

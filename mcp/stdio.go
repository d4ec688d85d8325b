package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/clearwatch/clearwatch/request"
)

// Forward sends one JSON-RPC message to a guard's Handler, and returns the reply.
type Forward func(ctx context.Context, message []byte) ([]byte, error)

// ServeStdio serves the tools on a pair of streams until the input ends. Each
// call is forwarded, since only the process that owns the home can sign. The
// client's session lives here, so it survives a change of owner.
func ServeStdio(ctx context.Context, forward Forward, version string, in io.Reader, out io.Writer, log *slog.Logger) error {
	const workers = 32
	stdio := server.NewStdioServer(newServer(version, func(t tool) server.ToolHandlerFunc {
		return func(_ context.Context, call mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			// Not the call's own context, which ends with the input: what was piped in still gets its answer.
			return forward.call(ctx, t.name, arguments(call))
		}
	}))
	server.WithWorkerPoolSize(workers)(stdio)
	stdio.SetErrorLogger(slog.NewLogLogger(log.Handler(), slog.LevelWarn))
	if err := stdio.Listen(ctx, in, out); err != nil && ctx.Err() == nil {
		return err
	}
	return nil
}

func (forward Forward) call(ctx context.Context, name string, arguments json.RawMessage) (*mcp.CallToolResult, error) {
	if len(arguments) >= maxMessage {
		return nil, request.ErrTooLarge
	}
	body, err := forward(ctx, fmt.Appendf(nil, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%q,"arguments":%s}}`, name, arguments))
	if err != nil {
		return nil, err
	}
	var reply struct {
		Result *mcp.CallToolResult
		Error  struct{ Message string }
	}
	if err := json.Unmarshal(body, &reply); err != nil {
		return nil, fmt.Errorf("read the guard's reply: %w", err)
	}
	if reply.Result == nil {
		return nil, errors.New(reply.Error.Message)
	}
	return reply.Result, nil
}

package mcp

import (
	"context"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/server"

	"github.com/clearwatch/clearwatch/internal/guard"
)

// The paths that Handler serves.
const (
	StreamablePath = "/mcp"
	SSEPath        = "/sse"
	MessagesPath   = "/messages" // where a client of SSE posts
)

const maxStreams = 256

type toolsetsKey struct{}

// Handler serves the tools over streamable HTTP and SSE. The former keeps no sessions, so
// a client outlives a restart. Tokens, Host and Origin are for the caller to check.
func Handler(tools Guard, version string, log *slog.Logger) http.Handler {
	mcpServer := newServer(version, tools, func(ctx context.Context) Toolsets {
		chosen, _ := ctx.Value(toolsetsKey{}).(Toolsets)
		return chosen
	})
	sse := server.NewSSEServer(mcpServer,
		server.WithSSEEndpoint(SSEPath),
		server.WithMessageEndpoint(MessagesPath),
		server.WithAppendQueryToMessageEndpoint(),
		server.WithSSEMaxRequestBodyBytes(MaxMessage),
		server.WithSSEDisableLocalhostProtection(true),
		server.WithKeepAliveInterval(30*time.Second),
	)
	streamable := server.NewStreamableHTTPServer(mcpServer,
		server.WithMaxRequestBodyBytes(MaxMessage),
		server.WithStateLess(true),
		server.WithDisableStreaming(true),
		server.WithDisableLocalhostProtection(true),
		server.WithStreamableHTTPLogger(log),
	)
	mux := http.NewServeMux()
	mux.Handle(SSEPath, limitStreams(sse.SSEHandler(), tools.Service.Closing()))
	mux.Handle(MessagesPath, sse.MessageHandler())
	mux.Handle(StreamablePath, streamable)

	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		chosen, err := ParseToolsets(r.URL.Query().Get("toolsets"))
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		mux.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), toolsetsKey{}, chosen)))
	})
}

// limitStreams bounds each caller's open streams. It ends them with their token, and when the guard stops, which would otherwise wait.
func limitStreams(next http.Handler, closing <-chan struct{}) http.Handler {
	var openByAgent sync.Map
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		counter, _ := openByAgent.LoadOrStore(guard.ScopeOf(r.Context()).Agent, new(atomic.Int32))
		open := counter.(*atomic.Int32)
		defer open.Add(-1)
		if open.Add(1) > maxStreams {
			http.Error(w, "over the limit of 256 open streams", http.StatusTooManyRequests)
			return
		}
		ctx, cancel := context.WithCancel(r.Context())
		// The handler waits for this goroutine, since w must not be touched once the handler has returned.
		var watching sync.WaitGroup
		defer watching.Wait()
		defer cancel()
		watching.Go(func() {
			select {
			case <-closing:
			case <-ctx.Done():
				if r.Context().Err() == nil {
					return
				}
			}
			// A client that has stopped reading holds the stream in a write, which no context ends.
			_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(time.Second))
			cancel()
		})
		next.ServeHTTP(w, r.WithContext(ctx))
	})
}

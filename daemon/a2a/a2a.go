// Package a2a serves the guard to other agents, over A2A 1.0's JSON-RPC binding.
//
// A skill translates and never judges. A task is made when its work is done, in
// one commit, so a restart finds none half finished. Tokens, Host and Origin are
// for the caller to check.
package a2a

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2asrv"
	a2alog "github.com/a2aproject/a2a-go/v2/log"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/preflight"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/proof"
	"github.com/clearwatch/clearwatch/store"
)

// These are the paths of the routes.
const (
	Path      = "/a2a"
	CardPath  = a2asrv.WellKnownAgentCardPath
	SkillPath = "/.well-known/transfer-preview/SKILL.md"
)

const (
	checkSkill = "check_request"
	mediaJSON  = "application/json"
)

// Agent is what the skills work on.
type Agent struct {
	Previewer preflight.Previewer
	Store     *store.Store
	Identity  *proof.Identity
	Version   string
	Log       *slog.Logger
}

// rawMessage is what a skill needs of the HTTP request.
type rawMessage struct {
	origin string
	parts  []rawPart
}

// rawPart keeps its data as it was sent. The library's form has lost repeated keys and the digits of large numbers.
type rawPart struct {
	Text string
	Data json.RawMessage
}

type rawMessageKey struct{}

// Handler serves the JSON-RPC methods.
func (a *Agent) Handler() http.Handler {
	rpc := a.rpcHandler()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", mediaJSON)
		w.Header().Set("Cache-Control", "no-store")
		body, err := io.ReadAll(io.LimitReader(r.Body, request.MaxBytes+1))
		if err != nil {
			refuse(w, http.StatusBadRequest, "the request's body was cut short")
			return
		}
		if len(body) > request.MaxBytes {
			refuse(w, http.StatusRequestEntityTooLarge, request.ErrTooLarge.Error())
			return
		}
		ctx := a2alog.AttachLogger(r.Context(), a.Log)
		ctx = context.WithValue(ctx, rawMessageKey{}, rawMessage{origin: originOf(r), parts: rawPartsOf(body)})
		r = r.WithContext(ctx)
		r.Body = io.NopCloser(bytes.NewReader(body))
		rpc.ServeHTTP(w, r)
	})
}

func (a *Agent) rpcHandler() http.Handler {
	// An empty card has the library refuse streaming and push. Only an input mode can make this call fail, and the card has none.
	enforcer, _ := a2asrv.NewAgentCardEnforcer(&a2a.AgentCard{})
	handler := a2asrv.NewHandler(
		a2asrv.AgentExecutorFunc(a.execute),
		a2asrv.WithTaskStore(taskStore{store: a.Store}),
		a2asrv.WithCallInterceptors(enforcer),
		a2asrv.WithLogger(a.Log),
	)
	return a2asrv.NewJSONRPCHandler(handler)
}

// rawPartsOf returns the parts of the message in a JSON-RPC call, if it has one.
func rawPartsOf(body []byte) []rawPart {
	var call struct {
		Params struct{ Message struct{ Parts []rawPart } }
	}
	// The error is ignored because the library reads the body too, and says what is wrong with it.
	_ = json.Unmarshal(body, &call)
	return call.Params.Message.Parts
}

func refuse(w http.ResponseWriter, status int, why string) {
	w.WriteHeader(status)
	_, _ = fmt.Fprintf(w, `{"jsonrpc":"2.0","id":null,"error":{"code":-32600,"message":%q}}`, why)
}

// originOf is where the caller has just reached us, which the listener's own
// address is not when it is 0.0.0.0 or behind a proxy.
func originOf(r *http.Request) string {
	if r.Header.Get("X-Forwarded-Proto") == "https" {
		return "https://" + r.Host
	}
	return "http://" + r.Host
}

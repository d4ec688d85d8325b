// Package a2a serves the guard to other agents, over A2A 1.0's JSON-RPC binding.
//
// A skill translates and never judges. A task is made when its work is done, in
// one commit, so a restart finds none half finished. Tokens, Host and Origin are
// for the caller to check.
package a2a

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2asrv"
	a2alog "github.com/a2aproject/a2a-go/v2/log"

	"github.com/clearwatch/clearwatch/internal/preflight"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/proof"
	"github.com/clearwatch/clearwatch/store"
)

// The routes.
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

// received is what a skill needs of the HTTP request.
type received struct {
	origin string
	parts  []part
}

// part keeps its data as it was sent. The library's form has lost repeated keys and the digits of large numbers.
type part struct {
	Text string
	Data json.RawMessage
}

type receivedKey struct{}

// Handler serves the JSON-RPC methods.
func (a *Agent) Handler() http.Handler {
	refusals, _ := a2asrv.NewAgentCardEnforcer(&a2a.AgentCard{}) // of streaming and push; only an input mode can fail it
	rpc := a2asrv.NewJSONRPCHandler(a2asrv.NewHandler(a2asrv.AgentExecutorFunc(a.execute),
		a2asrv.WithTaskStore(tasks{a.Store}), a2asrv.WithCallInterceptors(refusals), a2asrv.WithLogger(a.Log)))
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
		var call struct {
			Params struct{ Message struct{ Parts []part } }
		}
		_ = json.Unmarshal(body, &call) // the library says what is wrong with it
		ctx := context.WithValue(a2alog.AttachLogger(r.Context(), a.Log), receivedKey{}, received{originOf(r), call.Params.Message.Parts})
		r = r.WithContext(ctx)
		r.Body = io.NopCloser(bytes.NewReader(body))
		rpc.ServeHTTP(w, r)
	})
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

// ServeCard serves the agent card. It is open, so it tells nothing of the config.
func (a *Agent) ServeCard(w http.ResponseWriter, r *http.Request) {
	const scheme = "bearer"
	w.Header().Set("Content-Type", mediaJSON)
	w.Header().Set("Cache-Control", "no-store")
	_ = json.NewEncoder(w).Encode(a2a.AgentCard{ // it fails only when the client is gone
		Name: "clearwatch", Version: a.Version,
		Description:          "Says what a wallet request will do and whether that is acceptable, and signs the answer. It holds no wallet keys.",
		SupportedInterfaces:  []*a2a.AgentInterface{a2a.NewAgentInterface(originOf(r)+Path, a2a.TransportProtocolJSONRPC)},
		SecuritySchemes:      a2a.NamedSecuritySchemes{scheme: a2a.HTTPAuthSecurityScheme{Scheme: "Bearer", Description: "The agent's or the operator's token."}},
		SecurityRequirements: a2a.SecurityRequirementsOptions{{scheme: {}}},
		DefaultInputModes:    []string{mediaJSON, "text/plain"}, DefaultOutputModes: []string{mediaJSON},
		Skills: []a2a.AgentSkill{{
			ID: preflight.SkillID, Name: "Preview a transfer", Tags: []string{"transfer", "erc20", "simulation"},
			Description: "Send {sender, recipient, amount}, with the amount as text in whole tokens, and optionally asset and chainId. " +
				"Gives READY_FOR_WALLET_REVIEW with an unsigned transaction, or BLOCKED with the reasons.",
		}, {
			ID: checkSkill, Name: "Check a request", Tags: []string{"transaction", "signature", "safe", "verdict"},
			Description: "Send what a wallet is asked to sign: {chainId, from} with to, data and value; rawTx; calls; typedData; message; authorization; " +
				"userOperation; safeTx; or a wallet's own method and params. Gives the signed verdict. Sign only if it has authorises: true.",
		}},
	})
}

// ServeSkill serves the file whose hash each preview carries.
func ServeSkill(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/markdown; charset=utf-8")
	_, _ = io.WriteString(w, preflight.Skill)
}

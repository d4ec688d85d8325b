package a2a

import (
	"io"
	"net/http"

	"github.com/a2aproject/a2a-go/v2/a2a"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/preflight"
)

// ServeCard serves the agent card. It is open, so it tells nothing of the config.
func (a *Agent) ServeCard(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", mediaJSON)
	w.Header().Set("Cache-Control", "no-store")
	// This fails only when the client is gone.
	_ = json.NewEncoder(w).Encode(a.card(originOf(r)))
}

func (a *Agent) card(origin string) a2a.AgentCard {
	const scheme = "bearer"
	bearer := a2a.HTTPAuthSecurityScheme{Scheme: "Bearer", Description: "The agent's or the operator's token."}
	preview := a2a.AgentSkill{
		ID:   preflight.SkillID,
		Name: "Preview a transfer",
		Tags: []string{"transfer", "erc20", "simulation"},
		Description: "Send {sender, recipient, amount}, with the amount as text in whole tokens, and optionally asset and chainId. " +
			"Gives READY_FOR_WALLET_REVIEW with an unsigned transaction, or BLOCKED with the reasons.",
	}
	check := a2a.AgentSkill{
		ID:   checkSkill,
		Name: "Check a request",
		Tags: []string{"transaction", "signature", "safe", "verdict"},
		Description: "Send what a wallet is asked to sign: {chainId, from} with to, data and value; rawTx; calls; typedData; " +
			"message; authorization; userOperation; safeTx; or a wallet's own method and params. " +
			"Gives the signed verdict. Sign only if it has authorises: true.",
	}
	return a2a.AgentCard{
		Name:    "clearwatch",
		Version: a.Version,
		Description: "Says what a wallet request will do and whether that is acceptable, and signs the answer. " +
			"It holds no wallet keys.",
		SupportedInterfaces:  []*a2a.AgentInterface{a2a.NewAgentInterface(origin+Path, a2a.TransportProtocolJSONRPC)},
		SecuritySchemes:      a2a.NamedSecuritySchemes{scheme: bearer},
		SecurityRequirements: a2a.SecurityRequirementsOptions{{scheme: {}}},
		DefaultInputModes:    []string{mediaJSON, "text/plain"},
		DefaultOutputModes:   []string{mediaJSON},
		Skills:               []a2a.AgentSkill{preview, check},
	}
}

// ServeSkill serves the file whose hash each preview carries.
func ServeSkill(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/markdown; charset=utf-8")
	_, _ = io.WriteString(w, preflight.Skill)
}

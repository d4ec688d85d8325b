package guardtest

import (
	"testing"

	"github.com/ethereum/go-ethereum/common"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/client"
	"github.com/clearwatch/clearwatch/daemon/api"
	"github.com/clearwatch/clearwatch/daemon/home"
)

// AddAgent returns an HTTP client with the token of a new agent.
func (g *Guard) AddAgent(t testing.TB, name string, wallets ...common.Address) *client.Conn {
	t.Helper()
	return g.changeAgents(t, "", map[string]any{"name": name, "wallets": wallets})
}

// RotateAgent returns an HTTP client with an agent's new token.
func (g *Guard) RotateAgent(t testing.TB, name string) *client.Conn {
	t.Helper()
	return g.changeAgents(t, "/"+name+"/rotate", "")
}

// RevokeAgent ends an agent's token.
func (g *Guard) RevokeAgent(t testing.TB, name string) {
	t.Helper()
	g.changeAgents(t, "/"+name+"/revoke", "")
}

func (g *Guard) changeAgents(t testing.TB, path string, body any) *client.Conn {
	t.Helper()
	answer, err := g.Client(t, home.Operator).Post(t.Context(), api.AgentsPath+path, JSON(t, body))
	Must(t, err)
	var issued struct{ Token string }
	Must(t, json.Unmarshal(answer, &issued))
	return &client.Conn{URL: g.URL, Token: issued.Token}
}

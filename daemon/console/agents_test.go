package console_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/clearwatch/clearwatch/client"
	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/devnet"
)

func TestAgentsAreAddedRotatedAndRevoked(t *testing.T) {
	t.Parallel()
	guard := start(t)
	works := func(token string) bool {
		_, err := (&client.Conn{URL: guard.URL, Token: token}).Get(t.Context(), "/v1/verdicts", nil)
		return err == nil
	}
	const tokenPattern = `<pre id="token">(\w+)</pre>`
	form := url.Values{"name": {" trader "}, "chosen": {devnet.Wallet.Address.Hex()}, "wallet": {devnet.Faucet.Address.Hex() + ", "}}

	agent := newBrowser(t, guard)
	agent.header.Set("Authorization", "Bearer "+guard.Token(t, home.Agent))
	for _, path := range []string{"/agents", "/agents/agent/rotate", "/agents/agent/revoke"} {
		agent.visit(path, form, http.StatusUnauthorized)
	}

	operator := newBrowser(t, guard)
	operator.signIn()
	operator.visit("/agents", url.Values{"name": {"trader"}}, http.StatusBadRequest)
	first := find(operator.visit("/agents", form, http.StatusOK), tokenPattern)
	operator.visit("/agents", form, http.StatusBadRequest)
	list := operator.visit("/agents", nil, http.StatusOK)
	if !works(first) || strings.Contains(list, first) || !strings.Contains(list, devnet.Faucet.Address.Hex()) {
		t.Errorf("the token %q should work, and the page should have its wallets and not the token: %s", first, list)
	}
	second := find(operator.visit("/agents/trader/rotate", url.Values{}, http.StatusOK), tokenPattern)
	if works(first) || !works(second) {
		t.Error("only the new token should work")
	}
	list = operator.visit("/agents/trader/revoke", url.Values{}, http.StatusOK)
	if works(second) || strings.Contains(list, "/agents/trader/rotate") {
		t.Error("the agent is not revoked")
	}
}

package console_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

func TestThePolicyIsChangedInTheConsole(t *testing.T) {
	t.Parallel()
	config := gt.LocalConfig(gt.StartNode(t, devnet.Options{}).URL, "{asset: native, per_day: 10}")
	config = strings.Replace(config, "limits:", "only_trusted: true, limits:", 1)
	guard := gt.Start(t, config)
	gt.WriteConfig(t, guard.ConfigPath(), config)
	payee := devnet.Faucet.Address.Hex()
	b := newBrowser(t, guard)
	b.visit("/policy", url.Values{"change": {"trust"}, "address": {payee}}, http.StatusUnauthorized)
	b.signIn()
	expectText := func(page, want string) {
		t.Helper()
		if !strings.Contains(page, want) {
			t.Errorf("the page lacks %q: %s", want, page)
		}
	}

	stopped := "/verdicts/" + guard.Check(t, pay(1)).ID
	expectText(b.visit(stopped, nil, http.StatusOK), "Trust <code>"+payee+"</code> for agent")
	b.visit(stopped+"/remember", url.Values{}, http.StatusOK)
	gt.Expect(t, guard.Check(t, pay(1)), verdict.Safe)
	expectText(b.visit("/policy", nil, http.StatusOK), payee+"</code>, on local, for agent")

	limit := url.Values{"change": {"limit"}, "wallet": {"agent"}, "asset": {"native"}, "amount": {"2,5"}, "bound": {"per_day"}}
	expectText(b.visit("/policy", limit, http.StatusBadRequest), `value="2,5"`)
	limit.Set("amount", "2.5")
	expectText(b.visit("/policy", limit, http.StatusOK), "2.5 a day")
	gt.Expect(t, guard.Check(t, pay(1)), verdict.Review, "spend-limit")

	b.visit("/policy", url.Values{"change": {"block"}, "address": {payee}}, http.StatusOK)
	if !guard.Check(t, pay(1)).Has("address-blocked") {
		t.Error("the payee is not blocked")
	}

	gt.WriteConfig(t, guard.ConfigPath(), config)
	expectText(b.visit("/policy", nil, http.StatusOK), "changes are not in force: blocked, wallets")
	expectText(b.visit("/policy", url.Values{"change": {"reload"}}, http.StatusOK), "Put in force: blocked, wallets")
}

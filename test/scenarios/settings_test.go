package scenarios

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/daemon/api"
	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/daemon/settings"
	"github.com/clearwatch/clearwatch/internal/config"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// startFromFile starts a guard whose home has its config.
func startFromFile(t *testing.T, node gt.Node, text string) *watched {
	t.Helper()
	guard := gt.Start(t, text)
	gt.WriteConfig(t, guard.ConfigPath(), text)
	return &watched{t, node, guard}
}

func (w *watched) changeConfig(role home.Role, route string, change any) (report settings.Report, err error) {
	answer, err := w.guard.Client(w.t, role).Post(w.t.Context(), "/v1/config/"+route, gt.JSON(w.t, change))
	if err == nil {
		err = json.Unmarshal(answer, &report)
	}
	return report, err
}

func (w *watched) drift(role home.Role) *settings.Drift {
	w.t.Helper()
	answer, err := w.guard.Client(w.t, role).Get(w.t.Context(), "/v1/status", nil)
	gt.Must(w.t, err)
	var status api.Status
	gt.Must(w.t, json.Unmarshal(answer, &status))
	return status.Config
}

func TestReloadKeepsThePolicyIfTheFileIsUnfit(t *testing.T) {
	t.Parallel()
	node := funded(t)
	before := gt.LocalConfig(node.URL)
	w := startFromFile(t, node, before)
	allowed := w.guard.Check(t, pay(1))
	gt.Must(t, w.guard.Reload(before+fmt.Sprintf("blocked: [%s]", friend)))
	blocked := w.guard.Check(t, pay(1))
	gt.Expect(t, blocked, reject, "address-blocked")
	if blocked.Evidence.PolicyHash == allowed.Evidence.PolicyHash {
		t.Error("the policy's hash has not changed")
	}
	onANewChain := strings.Replace(strings.Replace(before, "{local:", "{other:", 1), "limits:", "chains: [other], limits:", 1)
	for _, bad := range []string{onANewChain, `metadata: {registry: "off"}`, before + "blocked: [0x12]"} {
		gt.Must(t, os.WriteFile(w.guard.ConfigPath(), []byte(bad), 0o600))
		_, err := w.changeConfig(home.Operator, "reload", nil)
		if err == nil || w.guard.Check(t, pay(1)).Evidence.PolicyHash != blocked.Evidence.PolicyHash {
			t.Errorf("%q was put in force", bad)
		}
	}
	if drift := w.drift(home.Operator); !strings.Contains(drift.Error, "blocked[0]") {
		t.Errorf("the status says %+v", drift)
	}
}

func TestReloadAppliesWhatItCanAndNamesTheRest(t *testing.T) {
	t.Parallel()
	node := funded(t)
	before := gt.LocalConfig(node.URL, limitOn(usdc, "per_day: 100"))
	w := startFromFile(t, node, before)
	delivered := make(chan struct{}, 100)
	hook := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { delivered <- struct{}{} }))
	defer hook.Close()

	// The file no longer has the chain that the daemon still serves, which must not leave that chain with no limit.
	after := strings.NewReplacer("id: 1337", "id: 1338", "per_day: 100", "per_day: 10").Replace(before) +
		fmt.Sprintf("gate: {enabled: true}\nhosts: [guard.example]\nnotify: [{kind: slack, url: %q}]\n", hook.URL)
	gt.WriteConfig(t, w.guard.ConfigPath(), after)
	reloadable := []string{"gate", "notify", "wallets"}
	rest := []string{"chains", "hosts"}
	if drift := w.drift(home.Operator); !slices.Equal(drift.NeedReload, reloadable) || !slices.Equal(drift.NeedRestart, rest) {
		t.Errorf("before the reload, the status says %+v", drift)
	}
	report, err := w.changeConfig(home.Operator, "reload", nil)
	gt.Must(t, err)
	if !slices.Equal(report.Applied, reloadable) || !slices.Equal(report.NeedRestart, rest) {
		t.Errorf("the reload says %+v", report)
	}
	if drift := w.drift(home.Operator); len(drift.NeedReload) > 0 || !slices.Equal(drift.NeedRestart, rest) {
		t.Errorf("after the reload, the status says %+v", drift)
	}

	gt.Expect(t, w.guard.Check(t, pay(11)), review, "spend-limit")
	select {
	case <-delivered:
	case <-time.After(20 * time.Second):
		t.Error("the new target got no alert")
	}
	if !w.throughGate(w.withNonce(payUSDC(friend, 1), 0)) {
		t.Error("the gate is still off")
	}
}

func TestOnlyTheOperatorChangesTheConfig(t *testing.T) {
	t.Parallel()
	node := funded(t)
	w := startFromFile(t, node, gt.LocalConfig(node.URL, limitOn(usdc, "per_day: 100")))
	// The file is kept behind a link, and for a group, as a service's may be.
	target := filepath.Join(t.TempDir(), "kept.yaml")
	gt.Must(t, os.Rename(w.guard.ConfigPath(), target))
	gt.Must(t, os.Symlink(target, w.guard.ConfigPath()))
	gt.Must(t, os.Chmod(target, 0o640))

	raise := config.Limit{Wallet: "agent", Asset: usdc.Hex(), Amount: "300"}
	changes := map[string]any{
		"limit": raise, "trust": config.Trust{Address: friend.Hex()}, "block": config.Block{Address: friend.Hex()}, "reload": nil,
	}
	for _, role := range []home.Role{home.Agent, home.Subscriber} {
		for route, change := range changes {
			if _, err := w.changeConfig(role, route, change); !strings.Contains(fmt.Sprint(err), "may not") {
				t.Errorf("%s, by the %s: %v", route, role, err)
			}
		}
		if drift := w.drift(role); drift != nil {
			t.Errorf("the %s is told %+v", role, drift)
		}
	}
	gt.Expect(t, w.guard.Check(t, pay(200)), review, "spend-limit")
	_, err := w.changeConfig(home.Operator, "limit", raise)
	gt.Must(t, err)
	gt.Expect(t, w.guard.Check(t, pay(200)), safe)
	saved, err := config.Load(target)
	gt.Must(t, err)
	info, err := os.Stat(target)
	gt.Must(t, err)
	if saved.Policy.Limits[0].PerDay != "300" || info.Mode().Perm() != 0o640 {
		t.Errorf("the file has %+v, and the mode %s", saved.Policy.Limits, info.Mode())
	}

	// What cannot be saved must not be in force either, or a restart would undo it.
	gt.Must(t, os.Chmod(target, 0o440))
	if _, err := w.changeConfig(home.Operator, "block", changes["block"]); !strings.Contains(fmt.Sprint(err), "read-only") {
		t.Errorf("got %v", err)
	}
	gt.Expect(t, w.guard.Check(t, pay(1)), safe)
}

func TestARememberedApprovalPassesOnlyItsOwnKind(t *testing.T) {
	t.Parallel()
	node := funded(t)
	other := common.Address{0x07}
	wallets := fmt.Sprintf("only_trusted: true, limits: [%s]}, {name: other, address: %q, only_trusted: true}]", ample(usdc), other)
	w := startFromFile(t, node, strings.Replace(gt.LocalConfig(node.URL), "limits: []}]", wallets, 1))
	from := func(sender common.Address, tx gt.Tx) gt.Tx {
		tx.From = sender
		return tx
	}
	remember := func(role home.Role, v *verdict.Verdict) (json.RawMessage, error) {
		return w.guard.Client(t, role).Post(t.Context(), "/v1/verdicts/"+v.ID+"/remember", nil)
	}
	vote := func(kind string) string {
		const format = `{"from": %q, "typedData": {"domain": {"name": "ballot"}, "primaryType": %q, "message": {"choice": 1},
			"types": {%[2]q: [{"name": "choice", "type": "uint8"}]}}}`
		return fmt.Sprintf(format, wallet, kind)
	}
	for name, tc := range map[string]struct{ asked, unlike any }{
		"a payee":   {from(wallet, gt.Tx{To: friend, Value: common.Big1}), from(wallet, gt.Tx{To: stranger, Value: common.Big1})},
		"a spender": {from(wallet, gt.Call(usdc, approve, gadget, 5)), from(wallet, gt.Call(usdc, approve, art, 5))},
		"a message": {vote("Vote"), vote("Order")},
	} {
		stopped := w.guard.Check(t, tc.asked)
		if _, err := remember(home.Agent, stopped); err == nil {
			t.Fatalf("%s: the agent had its own request remembered", name)
		}
		sealed, err := remember(home.Operator, stopped)
		approved := opened(t, w.guard, sealed, err)
		again := w.guard.Check(t, tc.asked)
		unlike := w.guard.Check(t, tc.unlike)
		if approved.Decision != safe || again.Decision != safe || unlike.Decision != review {
			t.Errorf("%s: approved it is %s, again %s with %+v, and another %s",
				name, approved.Decision, again.Decision, again.Findings, unlike.Decision)
		}
	}
	if v := w.guard.Check(t, from(other, gt.Call(usdc, approve, gadget, 5))); !v.Has("approval-unknown-spender") {
		t.Errorf("the other wallet trusts the spender too: %+v", v.Findings)
	}

	// An approval that does not pass leaves no trust behind.
	stopped := w.guard.Check(t, from(wallet, gt.Call(usdc, transfer, stranger, dollars(5))))
	_, err := w.changeConfig(home.Operator, "limit", config.Limit{Wallet: "agent", Asset: usdc.Hex(), Amount: "1", Bound: "hard_cap"})
	gt.Must(t, err)
	sealed, err := remember(home.Operator, stopped)
	if v := opened(t, w.guard, sealed, err); v.Decision != reject {
		t.Errorf("over the hard cap it is %s", v.Decision)
	}
	gt.Expect(t, w.guard.Check(t, from(wallet, gt.Tx{To: stranger, Value: common.Big1})), review, "party-untrusted")
}

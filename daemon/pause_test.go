package daemon_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/daemon/api"
	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/devnet"
	"github.com/clearwatch/clearwatch/proof"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/test/relay"
	"github.com/clearwatch/clearwatch/verdict"
)

func TestAPauseHoldsForWhoeverOwnsTheHome(t *testing.T) {
	t.Parallel()
	config := localConfig(t)
	guard := gt.Start(t, config)
	walletSeries := fmt.Sprintf(`paused{wallet=%q}`, devnet.Wallet.Address)
	awaitSeries(t, guard, walletSeries, 0, 0)
	_, first := send(t, guard, "POST /v1/check", payment, "Idempotency-Key", "k")
	_, err := guard.Client(t, home.Operator).Post(t.Context(), api.PausePath, nil)
	gt.Must(t, err)
	awaitSeries(t, guard, walletSeries, 1, 1)
	awaitSeries(t, guard, `paused{wallet="all"}`, 1, 1)
	_, repeat := send(t, guard, "POST /v1/check", payment, "Idempotency-Key", "k")
	if !strings.Contains(first, `"authorises":true`) || !strings.Contains(repeat, "ended by a pause") {
		t.Errorf("a request got %s, and its repeat during the pause %s", first, repeat)
	}

	// This is what clearwatch mcp does when the daemon goes.
	gt.Must(t, guard.Stop())
	guest := newGuest(t, guard.Home, config)
	sealed, err := guest.Client().Check(t.Context(), []byte(payment))
	if err != nil || !strings.Contains(string(sealed), `"code":"paused"`) {
		t.Errorf("the next owner answers %s, %v", sealed, err)
	}
	_, err = guest.Client().Post(t.Context(), api.ResumePath, nil)
	gt.Must(t, err)
	expectAuthorised(t, guest)
}

func TestAlertsThatCloseStillVerify(t *testing.T) {
	t.Parallel()
	node := relay.Start(t, gt.StartNode(t, devnet.Options{}).URL)
	config := strings.Replace(gt.LocalConfig(node.URL), "poll: 24h", "poll: 50ms, blind_after: 100ms", 1)
	node.OnCall(func(*relay.Call) string { return relay.Error(-32603, "internal error") })
	guard := gt.Start(t, config+"storage: {min_free_mib: 1000000000}")
	newest := func(code string) *verdict.Alert {
		var page verdict.Page[json.RawMessage]
		gt.Eventually(20*time.Second, func() bool {
			page = list[json.RawMessage](t, guard, "/v1/alerts?code="+code)
			return len(page.Items) > 0
		})
		if len(page.Items) == 0 {
			t.Fatalf("no alert is %s", code)
		}
		doc, err := proof.Open(page.Items[0], proof.Expect{DID: guard.DID})
		gt.Must(t, err)
		return doc.Alert
	}
	const openAndCritical = "/v1/alerts?severity=critical&open=true"
	blind := newest("watcher-blind")
	low := newest("disk-low")

	acknowledge := func(ids ...string) error {
		_, err := guard.Client(t, home.Operator).Post(t.Context(), api.AcknowledgePath, gt.JSON(t, map[string]any{"ids": ids}))
		return err
	}
	if err := acknowledge(low.ID, "unknown"); err == nil || !newest("disk-low").IsOpen() {
		t.Errorf("a list with an unknown id gives %v, and leaves %+v", err, newest("disk-low"))
	}
	if status, _ := send(t, guard, "POST "+api.AcknowledgePath, fmt.Sprintf(`{"ids": [%q]}`, low.ID)); status != http.StatusForbidden {
		t.Errorf("the agent gets %d", status)
	}
	gt.Must(t, acknowledge(low.ID))
	acknowledgedAt := newest("disk-low").AcknowledgedAt
	guard.Clock.Advance(time.Second)
	gt.Must(t, acknowledge(low.ID))
	if open := list[verdict.Alert](t, guard, openAndCritical).Items; len(open) != 1 || open[0].ID != blind.ID {
		t.Errorf("the open alerts are %+v, want only the blindness", open)
	}

	gt.Must(t, guard.Stop())
	node.OnCall(nil)
	guard = gt.StartIn(t, guard.Home, config)
	newest("watcher-recovered")
	newest("disk-recovered")
	low = newest("disk-low")
	if acknowledgedAt.IsZero() || !low.AcknowledgedAt.Equal(acknowledgedAt) || low.ResolvedAt.IsZero() {
		t.Errorf("the alert that was acknowledged at %s is %+v", acknowledgedAt, low)
	}
	if after := newest("watcher-blind"); after.ResolvedAt.IsZero() || !after.AcknowledgedAt.IsZero() {
		t.Errorf("the blindness that has ended is %+v", after)
	}
}

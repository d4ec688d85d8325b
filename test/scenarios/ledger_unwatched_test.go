package scenarios

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/clearwatch/clearwatch/daemon/api"
	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/watchers"
)

// These tests are about a guard that runs only now and then, and a transaction that names no nonce.

// restartUnwatched stops the guard for a story. With no wallets in its config it watches nothing, and gives the default budget.
func (w *watched) restartUnwatched(meanwhile func()) {
	w.t.Helper()
	gt.Must(w.t, w.guard.Stop())
	meanwhile()
	config := gt.Config("chains: {local: {id: 1337, rpc: %q, safe_api: off}}", w.node.URL)
	w.guard = gt.StartAt(w.t, w.guard.Home, w.guard.Clock, config)
}

func TestATransactionThatWaitedUnseenCountsFromWhenItWasMined(t *testing.T) {
	t.Parallel()
	w := cappedUnwatched(t, funded(t), usdc)
	w.restartUnwatched(func() {})
	w.allowed(pay(250))
	w.restartUnwatched(func() {
		// This node cannot skip time while something waits. The guard does not look meanwhile, so the order makes no difference to it.
		w.pass(23 * time.Hour)
		w.node.Mined(t, pay(250))
		w.pass(2 * time.Hour)
	})
	w.payIfSafe(187)
	if lost := w.lostOf(usdc); lost.Cmp(dollars(250)) > 0 {
		t.Errorf("%d units left in two hours under a budget of 250 USDC", lost)
	}
}

func TestATransactionThatWasMinedDaysAgoUnseenNoLongerCounts(t *testing.T) {
	t.Parallel()
	w := cappedUnwatched(t, funded(t), usdc)
	w.allowed(pay(90))
	w.restartUnwatched(func() {
		w.node.Mined(t, pay(90))
		w.pass(time.Hour)
		w.pass(47 * time.Hour)
	})
	w.allowed(pay(227))
}

// Each request notices the payment before it, so the payments of several days do not all count from the same moment.
func TestRegularPaymentsWithNoWatcherStayWithinTheirBudget(t *testing.T) {
	t.Parallel()
	w := cappedUnwatched(t, funded(t), usdc)
	for range 8 {
		w.restartUnwatched(func() { w.pass(13 * time.Hour) })
		w.allowed(pay(50))
		w.node.Mined(t, pay(50))
	}
}

// The first payment is made before any watcher runs, and its verdict is still live when the second is seen.
func TestAPaymentTakesNoReservationThatWasUsedUnwatched(t *testing.T) {
	t.Parallel()
	w := neverWatched(t, funded(t))
	w.payIfSafe(45)
	w.node.Mine()
	w.restartWatching()
	w.payIfSafe(45)
	w.catchUp()
	w.pass(expired)
	w.catchUp()
	w.catchUp()
	w.payIfSafe(55)
	if lost := w.lostOf(usdc); lost.Cmp(dollars(90)) != 0 {
		t.Errorf("%d units left under a budget of 100 USDC", lost)
	}
}

// The first verdict's reservation counts for a payment that no watcher saw, so it cannot also count for the last verdict.
func TestAReservationThatWasUsedUnwatchedStandsInForNoOther(t *testing.T) {
	t.Parallel()
	w := neverWatched(t, funded(t))
	w.payIfSafe(30)
	w.pass(2 * time.Hour)
	w.restartWatching()
	w.payTwiceMoreWithOneSeenLate()
}

// neverWatched starts a guard with no wallets in its config, so that no watcher will go back to the present blocks.
func neverWatched(t *testing.T, node gt.Node) *watched {
	t.Helper()
	return &watched{t, node, gt.Start(t, gt.Config("chains: {local: {id: 1337, rpc: %q, safe_api: off}}", node.URL))}
}

// restartWatching has the guard watch the wallet from now on, with a budget of 100.
func (w *watched) restartWatching() {
	w.t.Helper()
	gt.Must(w.t, w.guard.Stop())
	_, err := w.node.Send(w.t.Context(), devnet.Faucet, heartbeat.Address, ether(1), nil)
	gt.Must(w.t, err)
	config := watchingConfig(w.node, fmt.Sprintf("limits: [%s]", limitOn(usdc, "per_day: 100")), "")
	w.guard = gt.StartAt(w.t, w.guard.Home, w.guard.Clock, config)
	w.until("the watchers to start", func() bool {
		all := read[api.Status](w, "/v1/status", nil).Watchers
		seeing := slices.DeleteFunc(all, func(s watchers.Status) bool { return s.State != watchers.Watching })
		return len(seeing) >= 2
	})
	w.catchUp()
}

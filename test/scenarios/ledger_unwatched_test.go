package scenarios

import (
	"testing"
	"time"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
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

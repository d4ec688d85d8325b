package scenarios

import (
	"testing"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/test/relay"
)

// The spender takes its allowance in a block that the watcher cannot read, and is trusted only after that.
func TestTrustForgetsNothingThatTheWatcherHasYetToRead(t *testing.T) {
	t.Parallel()
	node := funded(t)
	endpoint := relay.Start(t, node.URL)
	node.URL = endpoint.URL
	w := watchWith(t, node, cappedTrusting(node))
	allowing := fromWallet(w.withNonce(gt.Call(usdc, approve, gadget, dollars(100)), 0))
	settle(t, w.guard, w.guard.Check(t, allowing), true)
	node.Mined(t, allowing)
	// The second round starts only once the watcher has reported the first as done.
	w.catchUp()
	w.catchUp()

	holdWatcher(endpoint)
	w.byOther(drawing(90))
	w.reload(cappedTrusting(node, gadget))
	w.payIfSafe(90)
	if lost := w.lostOf(usdc); lost.Cmp(dollars(90)) != 0 {
		t.Fatalf("%d units left in a day under a budget of 100 USDC", lost)
	}
	w.expectLeft(usdc, 10)
}

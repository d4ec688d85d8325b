package scenarios

import (
	"testing"
	"time"

	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/test/relay"
)

// Trusting a spender frees what it can still take. While no block is read, only its reservation counts what it has taken.
func TestTrustingASpenderForgetsNothingThatItTook(t *testing.T) {
	t.Parallel()
	node := funded(t)
	endpoint := relay.Start(t, node.URL)
	node.URL = endpoint.URL
	holdWatcher(endpoint)
	w := cappedUnwatched(t, node, usdc)
	allowing := fromWallet(w.withNonce(gt.Call(usdc, approve, gadget, dollars(100)), 0))
	settle(t, w.guard, w.guard.Check(t, allowing), true)
	w.node.Mined(t, allowing)
	w.expectLeft(usdc, 0)
	w.pass(25 * time.Hour)
	w.expectLeft(usdc, 0)
	w.byOther(gt.Call(gadget, "attempt(address,bytes)", usdc, []byte(devnet.Calldata(transferFrom, wallet, stranger, dollars(90)))))

	gt.Must(t, w.guard.Stop())
	config := gt.LocalConfig(w.node.URL, limitOn(usdc, "per_day: 100")) + "\ntrusted: [{address: " + gadget.Hex() + "}]"
	w.guard = gt.StartAt(t, w.guard.Home, w.guard.Clock, config)
	w.payIfSafe(90)
	if lost := w.lostOf(usdc); lost.Cmp(dollars(90)) != 0 {
		t.Fatalf("%d units left in a day under a budget of 100 USDC", lost)
	}
	w.expectLeft(usdc, 10)
	w.pass(25 * time.Hour)
	w.expectLeft(usdc, 100)
}

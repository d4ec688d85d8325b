package scenarios

import (
	"sync/atomic"
	"testing"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/test/relay"
)

// Two cancellations use a file's nonces. Their block leaves the chain while the node is still being asked about it.
func TestASlowLookAtAnOrphanFreesNothing(t *testing.T) {
	t.Parallel()
	w, endpoint := gateBehindRelay(t)
	file := []gt.Tx{w.withNonce(pay(90), 0), w.withNonce(pay(1), 1)}
	w.allowed(foundryFile(file...))
	// Each look reads the pool for the sake of this verdict, which has expired by the guard's clock alone.
	w.allowed(pay(2))
	fork, err := w.node.BlockNumber(t.Context())
	gt.Must(t, err)
	var (
		looks  atomic.Int32
		isSlow atomic.Bool
		isHeld atomic.Bool
	)
	release := make(chan struct{})
	endpoint.OnCall(func(call *relay.Call) string {
		if call.Method != "txpool_contentFrom" {
			return ""
		}
		if isSlow.Swap(false) {
			isHeld.Store(true)
			select {
			case <-release:
			case <-t.Context().Done():
			}
			return ""
		}
		looks.Add(1)
		return ""
	})
	w.guard.Clock.Advance(expired)
	w.until("the first look", func() bool { return looks.Load() > 0 })

	isSlow.Store(true)
	w.post(w.withNonce(gt.Tx{To: wallet}, 0), 1)
	w.post(w.withNonce(gt.Tx{To: wallet}, 1), 1)
	w.node.Mine()
	w.until("a look at the cancellations", isHeld.Load)
	gt.Must(t, w.node.Rewind(fork))
	gt.Must(t, w.node.MineAfter(expired))
	w.catchUp()
	before := looks.Load()
	close(release)
	w.guard.Clock.Advance(expired / 2)
	w.until("the next look", func() bool { return looks.Load() > before })

	next := w.withNonce(pay(90), 2)
	if w.guard.Check(t, fromWallet(next)).Authorises {
		file = append(file, next)
	}
	for _, tx := range file {
		w.node.Mined(t, tx)
	}
	if lost := w.lostOf(usdc); lost.Cmp(dollars(91)) != 0 {
		t.Errorf("%d units left under a budget of 100 USDC", lost)
	}
}

// A request has the chain asked ahead of the watcher, at a block in which the file's last nonce is used. That block is then lost.
func TestAHalfSentFileOutlivesACancellationThatOnlyALookSaw(t *testing.T) {
	t.Parallel()
	w, endpoint := gateBehindRelay(t)
	first := w.withNonce(pay(1), 0)
	last := w.withNonce(pay(90), 1)
	next := w.withNonce(pay(90), 2)
	w.allowed(foundryFile(first, last))
	w.node.Mined(t, first)
	w.catchUp()
	fork, err := w.node.BlockNumber(t.Context())
	gt.Must(t, err)

	release := holdWatcher(endpoint)
	w.node.Mined(t, gt.Tx{To: wallet})
	gt.Expect(t, w.guard.Check(t, fromWallet(next)), review, "spend-limit")
	gt.Must(t, w.node.Rewind(fork))
	w.byOther(gt.Tx{To: stranger})
	release()
	w.catchUp()
	w.catchUp()

	isNextSafe := w.guard.Check(t, fromWallet(next)).Authorises
	w.node.Mined(t, last)
	if isNextSafe {
		w.node.Mined(t, next)
	}
	if lost := w.lostOf(usdc); lost.Cmp(dollars(91)) != 0 {
		t.Fatalf("%d units left under a budget of 100 USDC", lost)
	}
	w.awaitLeft(usdc, 9)
}

// The verdict's block has the wallet's last transaction, and is lost with it. So the payment is sent with that one's nonce.
func TestAVerdictFromAnOrphanMayBeUsedWithAnEarlierNonce(t *testing.T) {
	t.Parallel()
	w := cappedUnwatched(t, funded(t), usdc)
	fork, err := w.node.BlockNumber(t.Context())
	gt.Must(t, err)
	w.node.Mined(t, gt.Tx{To: wallet})
	w.allowed(pay(90))
	gt.Must(t, w.node.Rewind(fork))
	w.byOther(gt.Tx{To: stranger})
	w.node.Mined(t, pay(90))
	w.pass(expired)
	if w.guard.Check(t, fromWallet(pay(90))).Authorises {
		w.node.Mined(t, pay(90))
	}
	if lost := w.lostOf(usdc); lost.Cmp(dollars(90)) != 0 {
		t.Errorf("%d units left under a budget of 100 USDC", lost)
	}
}

package scenarios

import (
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

// The waiting transaction is the file's, so the request that raises its fee must leave the verdict on a like payment alone.
func TestAFeeBumpOfAFilesTransactionFreesNoOtherPayment(t *testing.T) {
	t.Parallel()
	w := cappedWithoutMempool(t, funded(t))
	first := w.withNonce(pay(45), 0)
	last := w.withNonce(pay(1), 1)
	w.allowed(foundryFile(first, last))
	w.allowed(pay(45))
	w.postAndAwait(first)
	w.guard.Check(t, fromWallet(first))
	w.catchUp()
	w.node.Mined(t, last)
	w.catchUp()
	w.catchUp()
	if w.guard.Check(t, fromWallet(pay(54))).Authorises {
		w.node.Mined(t, pay(54))
	}
	w.node.Mined(t, pay(45))
	if lost := w.lostOf(usdc); lost.Cmp(dollars(100)) > 0 {
		t.Errorf("%d units left under a budget of 100 USDC", lost)
	}
}

// Two slow payments take the reservations of two live verdicts, and their own stand in for those.
func TestAReservationThatStandsInPassesOnItsDeadline(t *testing.T) {
	t.Parallel()
	w := cappedWithoutMempool(t, funded(t))
	w.allowed(pay(25))
	w.allowed(pay(25))
	gt.Must(t, w.node.MineAfter(expired+time.Minute))
	w.postAndAwait(w.withNonce(pay(25), 0))
	w.post(w.withNonce(pay(25), 1), 1)
	w.guard.Clock.Advance(expired)
	w.allowed(pay(25))
	w.guard.Clock.Advance(time.Minute)
	last := w.allowed(pay(25))
	w.catchUp()
	w.node.Mined(t, pay(25))
	w.catchUp()
	w.pass(4*time.Minute + 20*time.Second)
	w.catchUp()
	w.catchUp()
	if w.guard.Check(t, fromWallet(pay(24))).Authorises {
		w.node.Mined(t, pay(24))
	}
	if !w.guard.Clock.Now().Before(last.ExpiresAt) {
		t.Fatal("the last verdict has expired")
	}
	w.node.Mined(t, pay(25))
	if lost := w.lostOf(usdc); lost.Cmp(dollars(100)) > 0 {
		t.Errorf("%d units left under a budget of 100 USDC", lost)
	}
}

// The first call is the later verdict's, and the whole batch the earlier one's. So the call that is left lasts as long as the later.
func TestAWholeBatchFreesNothingOfALikeOneThatIsHalfSent(t *testing.T) {
	t.Parallel()
	node := funded(t)
	delegate(t, node, devnet.At("Batcher"))
	w := capped(t, node, usdc, "")
	calls := []gt.Tx{pay(5), pay(40)}
	w.allowed(map[string]any{"from": wallet, "calls": calls})
	w.pass(4 * time.Minute)
	last := w.allowed(map[string]any{"from": wallet, "calls": calls})
	node.Mined(t, calls[0])
	w.catchUp()
	node.Mined(t, gt.Call(wallet, "executeBatch(address[],bytes[])", []common.Address{usdc, usdc}, [][]byte{calls[0].Data, calls[1].Data}))
	w.catchUp()
	w.pass(70 * time.Second)
	w.catchUp()
	w.catchUp()
	w.payIfSafe(50)
	w.useLastAndExpectWithinBudget(last, calls[1])
	w.pass(expired)
	w.catchUp()
	w.awaitLeft(usdc, 10)
}

// The waiting wrapper is the first verdict's, so the request that raises its fee must leave the verdict on a like wrapper alone.
func TestAFeeBumpOfAWrappedPaymentFreesNothingOfTheNext(t *testing.T) {
	t.Parallel()
	wrapper := gt.Call(wallet, "executeBatch(address[],bytes[])", []common.Address{usdc}, [][]byte{pay(45).Data})
	for name, first := range map[string]func(*watched) any{
		"a transaction": func(*watched) any { return pay(45) },
		"a batch":       func(*watched) any { return map[string]any{"from": wallet, "calls": []gt.Tx{pay(45)}} },
		"a file":        func(w *watched) any { return foundryFile(w.withNonce(pay(45), 0), w.withNonce(pay(1), 1)) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			node := funded(t)
			delegate(t, node, devnet.At("Batcher"))
			w := cappedWithoutMempool(t, node)
			w.allowed(first(w))
			w.pass(4 * time.Minute)
			second := w.allowed(wrapper)
			bump := w.withNonce(wrapper, 0)
			w.postAndAwait(bump)
			w.guard.Check(t, fromWallet(bump))
			w.catchUp()
			w.payIfSafe(1)
			w.pass(70 * time.Second)
			w.catchUp()
			w.catchUp()
			w.payIfSafe(53)
			w.useLastAndExpectWithinBudget(second, wrapper)
		})
	}
}

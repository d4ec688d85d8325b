package scenarios

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// These tests are about two verdicts on like payments that name no nonce. A transaction does not say which of them it uses.

// cappedWithoutMempool is capped for a guard that learns of a transaction only when it is mined, as on a rollup.
func cappedWithoutMempool(t *testing.T, node gt.Node) *watched {
	t.Helper()
	return watchWithoutMempool(t, node, fmt.Sprintf("limits: [%s]", limitOn(usdc, "per_day: 100")), "")
}

func watchWithoutMempool(t *testing.T, node gt.Node, walletKeys, more string) *watched {
	t.Helper()
	_, err := node.Send(t.Context(), devnet.Faucet, heartbeat.Address, ether(1), nil)
	gt.Must(t, err)
	config := watchingConfig(node, walletKeys, more)
	w := &watched{t, node, gt.Start(t, strings.Replace(config, "poll:", "stack: arbitrum, poll:", 1))}
	w.catchUp()
	return w
}

// postAndAwait returns once the node shows the transaction waiting.
func (w *watched) postAndAwait(tx gt.Tx) {
	w.t.Helper()
	next := *w.withNonce(tx, 1).Nonce
	w.post(tx, 1)
	w.until("the node to show it waiting", func() bool {
		pending, err := w.node.PendingNonceAt(w.t.Context(), wallet)
		return err == nil && pending == next
	})
}

// expectReservedUntilExpiry wants a verdict on 45 of the 100 to count beside a first payment of 45 for as long as it is live.
func (w *watched) expectReservedUntilExpiry(second *verdict.Verdict) {
	w.t.Helper()
	// The second round starts only once the watcher has reported the first as done.
	w.catchUp()
	w.catchUp()
	if !w.guard.Clock.Now().Before(second.ExpiresAt) {
		w.t.Fatal("the second verdict has expired")
	}
	w.expectLeft(usdc, 10)
	w.pass(expired)
	w.catchUp()
	w.awaitLeft(usdc, 55)
}

func TestASlowPaymentFreesNothingOfTheNext(t *testing.T) {
	t.Parallel()
	w := cappedWithoutMempool(t, funded(t))
	w.allowed(pay(45))
	// This node cannot skip time while something waits, so the chain's clock moves first.
	gt.Must(t, w.node.MineAfter(expired))
	w.postAndAwait(pay(45))
	w.guard.Clock.Advance(expired)
	w.expectReservedUntilExpiry(w.allowed(pay(45)))
}

func TestAFeeBumpFreesNothingOfTheNextPayment(t *testing.T) {
	t.Parallel()
	w := cappedWithoutMempool(t, funded(t))
	w.allowed(pay(45))
	gt.Must(t, w.node.MineAfter(expired))
	bump := w.withNonce(pay(45), 0)
	w.postAndAwait(bump)
	w.guard.Clock.Advance(4 * time.Minute)
	second := w.allowed(pay(45))
	w.allowed(bump)
	if !w.status(second).Authorises {
		t.Error("the bump has used up the verdict on the next payment")
	}
	w.guard.Clock.Advance(70 * time.Second)
	w.expectReservedUntilExpiry(second)
}

func TestAWrappedPaymentFreesNothingOfTheNext(t *testing.T) {
	t.Parallel()
	node := funded(t)
	delegate(t, node, devnet.At("Batcher"))
	w := capped(t, node, usdc, "")
	w.allowed(pay(45))
	w.pass(4 * time.Minute)
	second := w.allowed(map[string]any{"from": wallet, "calls": []gt.Tx{pay(45)}})
	node.Mined(t, gt.Call(wallet, "executeBatch(address[],bytes[])", []common.Address{usdc}, [][]byte{pay(45).Data}))
	w.catchUp()
	w.pass(70 * time.Second)
	w.expectReservedUntilExpiry(second)
}

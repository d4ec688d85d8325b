package scenarios

import (
	"fmt"
	"math/big"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/test/relay"
	"github.com/clearwatch/clearwatch/verdict"
)

// These tests are about money that never left, or that left once. It must not stop honest work.

func TestWhatNeverLeftIsFreed(t *testing.T) {
	t.Parallel()
	cancel := gt.Tx{To: wallet}
	for name, story := range map[string]func(w *watched){
		"a cancellation": func(w *watched) {
			v := w.allowed(pay(90))
			w.post(pay(90), 1)
			w.awaitState(v, verdict.Pending)
			w.allowed(cancel)
			w.post(cancel, 2)
		},
		"a nonce that something else used": func(w *watched) {
			w.allowed(w.withNonce(pay(90), 0))
			w.allowed(cancel)
			w.post(cancel, 1)
		},
		"an abandoned request, and then another transaction": func(w *watched) {
			w.allowed(pay(90))
			w.allowed(cancel)
			w.post(cancel, 1)
			w.catchUp()
			w.expectLeft(usdc, 10)
			w.pass(expired)
		},
		"an abandoned batch": func(w *watched) {
			w.allowed(map[string]any{"from": wallet, "calls": []gt.Tx{pay(40), pay(50)}})
			w.pass(expired)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := capped(t, funded(t), usdc, "")
			story(w)
			w.expectAlerts()
			w.awaitLeft(usdc, 100)
		})
	}
}

func TestWhatLeftOnceCountsOnce(t *testing.T) {
	t.Parallel()
	t.Run("a fee bump that names the nonce", func(t *testing.T) {
		t.Parallel()
		w := capped(t, funded(t), usdc, "")
		v := w.allowed(pay(90))
		w.post(pay(90), 1)
		w.awaitState(v, verdict.Pending)
		w.allowed(w.withNonce(pay(90), 0))
		w.post(pay(90), 2)
		w.expectAlerts()
		w.expectLeft(usdc, 10)
	})
	t.Run("the same where no watcher saw it pending", func(t *testing.T) {
		t.Parallel()
		w := cappedUnwatched(t, funded(t), usdc)
		w.allowed(pay(90))
		// With nothing waiting at the node, the two could be sent one after the other.
		gt.Expect(t, w.guard.Check(t, w.withNonce(pay(90), 0)), review, "spend-limit")
		w.post(pay(90), 1)
		w.until("the bump to pass", func() bool { return w.guard.Check(t, w.withNonce(pay(90), 0)).Authorises })
		w.expectLeft(usdc, 10)
	})
	t.Run("but not where something else is waiting", func(t *testing.T) {
		t.Parallel()
		w := cappedUnwatched(t, funded(t), usdc)
		w.post(pay(1), 1)
		w.allowed(pay(90))
		gt.Expect(t, w.guard.Check(t, w.withNonce(pay(90), 0)), review, "spend-limit")
	})
	for name, send := range map[string]func(w *watched){
		"to the node": func(w *watched) { w.post(pay(90), 1) },
		"to the gate": func(w *watched) {
			if !w.throughGate(w.withNonce(pay(90), 0)) {
				w.t.Error("it was stopped")
			}
		},
	} {
		t.Run("sent late "+name, func(t *testing.T) {
			t.Parallel()
			w := capped(t, funded(t), usdc, "")
			w.allowed(pay(90))
			w.guard.Clock.Advance(expired)
			send(w)
			w.catchUp()
			w.expectLeft(usdc, 10)
		})
	}
}

var paymentToken = devnet.At("PaymentToken")

func fundedForPayments(t *testing.T) gt.Node {
	t.Helper()
	node := gt.StartNode(t, devnet.Options{})
	fund(t, node, paymentToken, "USDC", 6)
	return node
}

// purchase is an x402 payment that holds for a minute by the guard's clock.
func (w *watched) purchase(to common.Address, amount int64, nonce int) string {
	replacer := strings.NewReplacer(usdc.Hex(), paymentToken.Hex(), `{"typedData"`, fmt.Sprintf(`{"from": %q, "typedData"`, wallet))
	text := replacer.Replace(payment(to, dollars(amount), nonce))
	deadline := w.guard.Clock.Now().Add(time.Minute).Unix()
	return regexp.MustCompile(`"validBefore": \d+`).ReplaceAllString(text, fmt.Sprint(`"validBefore": `, deadline))
}

func (w *watched) settlePayment(to common.Address, amount int64, nonce int) {
	w.byOther(gt.Call(paymentToken, "settle(address,address,uint256,uint256)", wallet, to, dollars(amount), nonce))
}

func TestAPaymentHoldsWhileItCanBeSettled(t *testing.T) {
	t.Parallel()
	w := capped(t, fundedForPayments(t), paymentToken, "")
	unused := w.allowed(w.purchase(friend, 30, 1))
	cancelled := w.allowed(w.purchase(friend, 30, 2))
	settled := w.allowed(w.purchase(friend, 30, 3))
	w.settlePayment(friend, 30, 3)
	w.awaitState(settled, verdict.Mined)
	w.expectLeft(paymentToken, 10)

	w.byOther(gt.Call(paymentToken, "cancel(address,uint256)", wallet, 2))
	w.awaitState(cancelled, verdict.Replaced)
	w.expectLeft(paymentToken, 40)

	// Our clock alone proves nothing, since the chain's decides.
	w.guard.Clock.Advance(2 * time.Minute)
	w.expectLeft(paymentToken, 40)
	gt.Must(t, w.node.MineAfter(2*time.Minute))
	w.expectLeft(paymentToken, 70)
	if status := w.status(unused); status.Authorisation != "lapsed" || status.State != verdict.Unseen {
		t.Errorf("got %+v", status)
	}
	w.expectAlerts()
}

func TestWithNoWatcherTheChainIsAsked(t *testing.T) {
	t.Parallel()
	t.Run("payments", func(t *testing.T) {
		t.Parallel()
		w := cappedUnwatched(t, fundedForPayments(t), paymentToken)
		w.allowed(w.purchase(friend, 60, 1))
		w.allowed(w.purchase(friend, 30, 2))
		w.settlePayment(friend, 30, 2)
		w.pass(2 * time.Minute)
		w.expectLeft(paymentToken, 70)
		w.pass(24 * time.Hour)
		w.expectLeft(paymentToken, 100)
	})
	t.Run("a transaction that was held back counts from when it is found", func(t *testing.T) {
		t.Parallel()
		w := cappedUnwatched(t, funded(t), usdc)
		w.allowed(w.withNonce(pay(90), 0))
		w.pass(48 * time.Hour)
		w.node.Mined(t, pay(90))
		w.expectLeft(usdc, 10)
		w.pass(23 * time.Hour)
		w.expectLeft(usdc, 10)
		w.pass(2 * time.Hour)
		w.expectLeft(usdc, 100)
	})
	t.Run("one that was mined days ago no longer counts", func(t *testing.T) {
		t.Parallel()
		w := cappedUnwatched(t, funded(t), usdc)
		w.allowed(w.withNonce(pay(90), 0))
		gt.Must(t, w.guard.Stop())
		w.node.Mined(t, pay(90))
		w.pass(48 * time.Hour)
		w.guard = gt.StartAt(t, w.guard.Home, w.guard.Clock, gt.Config("chains: {local: {id: 1337, rpc: %q, safe_api: off}}", w.node.URL))
		// With no wallets in the config, nothing is watched, and the default budget is a quarter of the 910 that are left.
		gt.Expect(t, w.guard.Check(t, fromWallet(pay(227))), safe)
	})
}

func TestAnAllowanceHoldsWhileItStands(t *testing.T) {
	t.Parallel()
	w := capped(t, funded(t), usdc, "")
	allow := func(amount int64) {
		t.Helper()
		tx := gt.Call(usdc, approve, gadget, dollars(amount))
		if v := w.guard.Check(t, fromWallet(tx)); !v.Authorises {
			gt.Expect(t, settle(t, w.guard, v, true), safe, "operator-approved", "approval-unknown-spender")
		}
		w.node.Mined(t, tx)
		w.catchUp()
	}
	allow(60)
	w.pass(48 * time.Hour)
	w.expectLeft(usdc, 40)

	w.byOther(gt.Call(gadget, "attempt(address,bytes)", usdc, []byte(devnet.Calldata(transferFrom, wallet, gadget, dollars(25)))))
	w.catchUp()
	w.awaitLeft(usdc, 40)
	allow(0)
	w.awaitLeft(usdc, 75)
}

// limitOrder sells USDC on 1inch, whose contract cannot be asked how much of an order is filled.
func (w *watched) limitOrder(amount int64, life time.Duration) string {
	traits := new(big.Int).Lsh(big.NewInt(w.guard.Clock.Now().Add(life).Unix()), 80)
	const fields = "uint256 salt,address maker,address receiver,address makerAsset,address takerAsset," +
		"uint256 makingAmount,uint256 takingAmount,uint256 makerTraits"
	order := message(gadget, "Order", fields, 1, wallet, wallet, usdc, weth, dollars(amount).String(), ether(1).String(), traits.String())
	return strings.Replace(order, `"dryRun": true`, fmt.Sprintf(`"from": %q`, wallet), 1)
}

func TestAFillEndsNoOrderOnAGuess(t *testing.T) {
	t.Parallel()
	node := funded(t)
	node.Do(t, usdc, approve, gadget, dollars(1000))
	w := capped(t, node, usdc, fmt.Sprintf("trusted: [{address: %s}]", gadget))
	w.allowed(w.limitOrder(60, 10*time.Minute))
	long := w.allowed(w.limitOrder(40, 10*time.Hour))
	// This is a part of the first order, although it fits the second exactly.
	w.byOther(gt.Call(gadget, "attempt(address,bytes)", usdc, []byte(devnet.Calldata(transferFrom, wallet, stranger, dollars(40)))))
	w.pass(11 * time.Minute)
	w.catchUp()
	w.awaitLeft(usdc, 20)
	w.operate("/v1/verdicts/"+long.ID+"/revoke?unsigned=true", "")
	w.expectLeft(usdc, 60)
}

func TestWhatWaitsAtTheNodeDoesNotLapse(t *testing.T) {
	t.Parallel()
	w := cappedUnwatched(t, funded(t), usdc)
	w.allowed(pay(90))
	gt.Must(t, w.node.MineAfter(expired))
	w.post(pay(90), 1)
	w.until("the node's pool to have it", func() bool {
		pending, _ := w.node.PendingNonceAt(t.Context(), wallet)
		return pending > *w.withNonce(pay(0), 0).Nonce
	})
	w.guard.Clock.Advance(expired)
	w.expectLeft(usdc, 10)
}

func TestNothingLapsesWhileThePoolCannotBeAsked(t *testing.T) {
	t.Parallel()
	node := funded(t)
	link := relay.Start(t, node.URL)
	w := &watched{t, node, gt.Start(t, gt.LocalConfig(link.URL, limitOn(usdc, "per_day: 100")))}
	w.allowed(pay(90))
	link.OnCall(func(call *relay.Call) string {
		if call.Method == "eth_getTransactionCount" && strings.Contains(string(gt.JSON(t, call.Params)), "pending") {
			return relay.Error(-32000, "it is down")
		}
		return ""
	})
	w.pass(expired)
	w.expectLeft(usdc, 10)
}

func TestAnAllowanceThatFallsUnwatched(t *testing.T) {
	t.Parallel()
	w := cappedUnwatched(t, funded(t), usdc)
	allowing := gt.Call(usdc, approve, gadget, dollars(60))
	waiting := w.guard.Check(t, w.withNonce(allowing, 0))
	gt.Expect(t, settle(t, w.guard, waiting, true), safe, "operator-approved", "approval-unknown-spender")
	w.node.Mined(t, allowing)
	for range 2 {
		w.expectLeft(usdc, 40)
		w.pass(25 * time.Hour)
	}
	w.byOther(gt.Call(gadget, "attempt(address,bytes)", usdc, []byte(devnet.Calldata(transferFrom, wallet, gadget, dollars(25)))))
	w.expectLeft(usdc, 40)
	w.pass(25 * time.Hour)
	w.expectLeft(usdc, 65)
}

func TestAllowancesThatAddUp(t *testing.T) {
	t.Parallel()
	w := cappedUnwatched(t, funded(t), usdc)
	for later := range uint64(2) {
		allowing := w.guard.Check(t, fromWallet(w.withNonce(gt.Call(usdc, approve, gadget, dollars(50)), later)))
		gt.Expect(t, settle(t, w.guard, allowing, true), safe, "operator-approved", "approval-unknown-spender")
	}
	// This is how two calls of increaseAllowance would leave it.
	w.node.Do(t, usdc, approve, gadget, dollars(50))
	w.node.Do(t, usdc, approve, gadget, dollars(100))
	for range 3 {
		w.pass(25 * time.Hour)
		w.expectLeft(usdc, 0)
	}
}

func TestAnAllowanceThatLapsedPaysForNothing(t *testing.T) {
	t.Parallel()
	node := funded(t)
	node.Do(t, usdc, approve, gadget, dollars(500))
	w := capped(t, node, usdc, "")
	allowing := w.guard.Check(t, fromWallet(gt.Call(usdc, approve, gadget, dollars(90))))
	gt.Expect(t, settle(t, w.guard, allowing, true), safe, "operator-approved", "approval-unknown-spender")
	w.pass(expired)
	w.catchUp()
	w.awaitLeft(usdc, 100)
	w.allowed(pay(90))

	pull := gt.Call(gadget, "attempt(address,bytes)", usdc, []byte(devnet.Calldata(transferFrom, wallet, gadget, dollars(90))))
	gt.Expect(t, w.guard.Check(t, fromWallet(pull)), review, "spend-limit", "call-undescribed")
}

func TestAnAddressThatIsBlockedAfterItsVerdict(t *testing.T) {
	t.Parallel()
	for name, story := range map[string]func(w *watched) (send func()){
		"a transaction": func(w *watched) func() {
			tx := gt.Call(paymentToken, transfer, stranger, dollars(5))
			w.allowed(tx)
			return func() { w.node.Mined(w.t, tx) }
		},
		"a signed payment": func(w *watched) func() {
			w.allowed(w.purchase(stranger, 5, 1))
			return func() { w.settlePayment(stranger, 5, 1) }
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := watch(t, fundedForPayments(t), "", "")
			send := story(w)
			gt.Must(t, w.guard.Reload(watchingConfig(w.node, "", fmt.Sprintf("blocked: [%s]", stranger))))
			send()
			if alert := w.expectAlerts("address-blocked"); alert.Severity != verdict.Critical {
				t.Errorf("got %+v", alert)
			}
		})
	}
}

package scenarios

import (
	"fmt"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

// The last call takes 90 in its verdict's run and once it is mined, but nothing while it is seen pending.
func TestACallThatTakesLessWhileItWaitsFreesNothingOfItsBatch(t *testing.T) {
	t.Parallel()
	for name, isFile := range map[string]bool{"a batch": false, "a file": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			pull := gt.Call(usdc, "transferFrom(address,address,uint256)", wallet, stranger, dollars(90))
			// This alarm gives its coin to a caller who brings none.
			code := map[common.Address][]byte{sleeper: sleeperCode(pull), alarm: common.FromHex("0x3460065733ff5b00")}
			node := gt.StartNode(t, devnet.Options{Code: code})
			fund(t, node, usdc, "USDC", 6)
			w := capped(t, node, usdc, fmt.Sprintf("trusted: [{address: %s}]", sleeper))
			waking := gt.Tx{To: alarm, Value: common.Big1}
			w.byOther(waking)
			calls := []gt.Tx{gt.Call(usdc, approve, sleeper, dollars(90)), gt.Call(sleeper, "collect()")}
			first := w.withNonce(calls[0], 0)
			second := w.withNonce(calls[1], 1)
			if isFile {
				w.allowed(foundryFile(first, second))
			} else {
				w.allowed(map[string]any{"from": wallet, "calls": calls})
			}

			node.Mined(t, first)
			w.byOther(gt.Tx{To: alarm})
			w.catchUp()
			if !w.throughGate(second) {
				t.Fatal("the gate stopped the last call")
			}
			third := w.withNonce(pay(90), 1)
			isThirdSafe := w.guard.Check(t, fromWallet(third)).Authorises
			// Its higher tip puts this before the wallet's transaction.
			w.postAs(devnet.Faucet, waking, 50)
			w.catchUp()
			if isThirdSafe {
				node.Mined(t, third)
			}
			if lost := w.lostOf(usdc); lost.Cmp(dollars(90)) != 0 {
				t.Fatalf("%d units left under a budget of 100 USDC", lost)
			}
			w.awaitLeft(usdc, 10)
		})
	}
}

// The gate has seen a small payment with the next nonce. The large one takes its place in the node's pool, where no watcher looks.
func TestASeenRivalHidesNoWaitingPayment(t *testing.T) {
	t.Parallel()
	w := watchWithoutMempool(t, funded(t), fmt.Sprintf("limits: [%s]", limitOn(usdc, "per_day: 100")), "gate: {enabled: true}")
	// This node cannot skip time while something waits, so the chain's clock moves first.
	gt.Must(t, w.node.MineAfter(expired))
	if !w.throughGate(w.withNonce(pay(1), 0)) {
		t.Fatal("the gate stopped the small payment")
	}
	w.allowed(pay(90))
	w.post(w.withNonce(pay(90), 0), 2)
	w.guard.Clock.Advance(expired)

	next := w.withNonce(pay(90), 1)
	isNextSafe := w.guard.Check(t, fromWallet(next)).Authorises
	w.catchUp()
	if isNextSafe {
		w.node.Mined(t, next)
	}
	if lost := w.lostOf(usdc); lost.Cmp(dollars(90)) != 0 {
		t.Fatalf("%d units left under a budget of 100 USDC", lost)
	}
	w.awaitLeft(usdc, 10)
}

package scenarios

import (
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/test/relay"
)

// Each case asks for 90 of the 100 in all, and sends just that. The ledger counts more, since it cannot tell the verdicts apart.
func TestTheGateRelaysWhatLikeVerdictsAllow(t *testing.T) {
	t.Parallel()
	batch := func(calls ...gt.Tx) any { return map[string]any{"from": wallet, "calls": calls} }
	for name, tc := range map[string]struct {
		requests []any
		sent     []gt.Tx
	}{
		"a payment and a batch that has it": {[]any{pay(40), batch(pay(40), pay(10))}, []gt.Tx{pay(40), pay(40), pay(10)}},
		"one batch twice": {
			[]any{batch(pay(20), pay(25)), batch(pay(20), pay(25))}, []gt.Tx{pay(20), pay(25), pay(20), pay(25)},
		},
		"two batches with one call in common": {
			[]any{batch(pay(20), pay(24)), batch(pay(20), pay(26))}, []gt.Tx{pay(20), pay(24), pay(20), pay(26)},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := capped(t, funded(t), usdc, "")
			for _, request := range tc.requests {
				w.allowed(request)
			}
			for i, tx := range tc.sent {
				if !w.throughGate(w.withNonce(tx, 0)) {
					t.Fatalf("transaction %d was stopped", i+1)
				}
				w.catchUp()
			}
			if w.throughGate(w.withNonce(tc.sent[0], 0)) {
				t.Error("a payment was relayed once more than it was allowed")
			}
			w.pass(expired)
			w.catchUp()
			w.awaitLeft(usdc, 10)
		})
	}
}

// The shared call takes nothing when the batches are judged, and 30 at the gate. No verdict has held that to the budget.
func TestTheGateChargesWhatACallOfLikeBatchesAdds(t *testing.T) {
	t.Parallel()
	pull := gt.Call(usdc, "transferFrom(address,address,uint256)", wallet, stranger, dollars(30))
	node := gt.StartNode(t, devnet.Options{Code: map[common.Address][]byte{sleeper: sleeperCode(pull)}})
	fund(t, node, usdc, "USDC", 6)
	node.Do(t, usdc, approve, sleeper, dollars(30))
	w := capped(t, node, usdc, fmt.Sprintf("trusted: [{address: %s}]", sleeper))
	collect := gt.Call(sleeper, "collect()")
	for range 2 {
		w.allowed(map[string]any{"from": wallet, "calls": []gt.Tx{collect, pay(45)}})
	}
	w.byOther(gt.Tx{To: alarm, Value: common.Big1})
	if w.throughGate(w.withNonce(collect, 0)) {
		t.Error("30 were relayed beside the 90 that are reserved")
	}
}

// offerToGate sends the gate a transaction with its own gas, price and nonce.
func (w *watched) offerToGate(tx gt.Tx) {
	w.t.Helper()
	raw, err := signedAsAsked(tx).MarshalBinary()
	gt.Must(w.t, err)
	w.relays(fmt.Sprintf("%#x", raw))
}

// One verdict has a high fee, and two on the same call have low ones. The ledger counts each as the costly one
// once the call is sent, and that must not let each be signed at the high fee.
func TestTheGateLendsNoVerdictTheFeeOfALikeOne(t *testing.T) {
	t.Parallel()
	for name, firstGas := range map[string]uint64{"at once": muchGas, "as a replacement": littleGas} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w, expectWithinBudget := watchFees(t)
			w.allowed(burning(muchGas))
			w.allowed(burning(littleGas))
			w.allowed(burning(littleGas))
			for later := range uint64(3) {
				tx := w.withNonce(burning(firstGas), later)
				tx.GasPrice = gasPrice * 4 / 5
				w.offerToGate(tx)
			}
			for later := range uint64(3) {
				w.offerToGate(w.withNonce(burning(muchGas), later))
			}
			w.postAs(devnet.Faucet, gt.Tx{To: alarm, Value: common.Big1}, 50)
			w.catchUp()
			expectWithinBudget()
		})
	}
}

// The verdict's own payment has gone past the gate, and waits where no watcher looks. So the one at the gate is a second payment.
func TestTheGateTakesNoVerdictWhosePaymentWaitsUnseen(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		pastGate, atGate uint64
		lost             int64
	}{
		"under a later nonce":               {pastGate: 1, atGate: 0, lost: 91},
		"behind a gap in the nonces":        {pastGate: 2, atGate: 1, lost: 1},
		"in the place of one that was seen": {pastGate: 0, atGate: 1, lost: 90},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := watchWithoutMempool(t, funded(t), fmt.Sprintf("limits: [%s]", limitOn(usdc, "per_day: 100")), "gate: {enabled: true}")
			cheap := w.withNonce(pay(1), 0)
			cheap.Gas = 100_000
			cheap.GasPrice = gasPrice / 2
			w.offerToGate(cheap)
			w.allowed(pay(90))
			w.post(w.withNonce(pay(90), tc.pastGate), 6)
			second := w.withNonce(pay(90), tc.atGate)
			second.Gas = 100_000
			second.GasPrice = gasPrice
			w.offerToGate(second)
			w.postAs(devnet.Faucet, gt.Tx{To: alarm, Value: common.Big1}, 50)
			w.catchUp()
			if lost := w.lostOf(usdc); lost.Cmp(dollars(tc.lost)) != 0 {
				t.Errorf("%d units left under a budget of 100 USDC", lost)
			}
		})
	}
}

// gateBehindRelay has a budget of 100 USDC, and no watcher of the node's pool.
func gateBehindRelay(t *testing.T) (*watched, *relay.Relay) {
	t.Helper()
	node := funded(t)
	endpoint := relay.Start(t, node.URL)
	node.URL = endpoint.URL
	limits := fmt.Sprintf("limits: [%s]", limitOn(usdc, "per_day: 100"))
	return watchWithoutMempool(t, node, limits, "gate: {enabled: true}"), endpoint
}

// Many hosted nodes do not show their pool, so only the pending nonce tells that something waits.
func TestTheGateGoesByThePendingNonceIfTheNodeHidesItsPool(t *testing.T) {
	t.Parallel()
	for name, isPastGate := range map[string]bool{"the payment waits": true, "nothing else waits": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w, endpoint := gateBehindRelay(t)
			endpoint.Without("txpool_contentFrom")
			cheap := w.withNonce(pay(1), 0)
			cheap.Gas = 100_000
			cheap.GasPrice = gasPrice / 2
			w.offerToGate(cheap)
			w.allowed(pay(90))
			if isPastGate {
				later := w.withNonce(pay(90), 1)
				w.post(later, 6)
				w.until("the node to show it waiting", func() bool {
					next, err := w.node.PendingNonceAt(t.Context(), wallet)
					return err == nil && next > *later.Nonce
				})
			}
			replacement := w.withNonce(pay(90), 0)
			replacement.Gas = 100_000
			replacement.GasPrice = gasPrice
			w.offerToGate(replacement)
			w.catchUp()
			// The small payment is mined only if the gate has stopped its replacement.
			want := dollars(90)
			if isPastGate {
				want = dollars(91)
			}
			if lost := w.lostOf(usdc); lost.Cmp(want) != 0 {
				t.Errorf("%d units left under a budget of 100 USDC, want %d", lost, want)
			}
		})
	}
}

// The gate has seen a small payment, and the block watcher has yet to read the block that uses its nonce.
func TestTheGateAsksWhatHasUsedASeenNonce(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		isReplaced bool
		lost       int64
	}{
		"the verdict's payment": {isReplaced: true, lost: 90},
		"the one that was seen": {isReplaced: false, lost: 91},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w, endpoint := gateBehindRelay(t)
			if !w.throughGate(w.withNonce(pay(1), 0)) {
				t.Fatal("the gate stopped the small payment")
			}
			w.allowed(pay(90))
			release := holdWatcher(endpoint)
			if tc.isReplaced {
				w.post(w.withNonce(pay(90), 0), 2)
			}
			w.node.Mine()
			w.throughGate(w.withNonce(pay(90), 0))
			release()
			w.catchUp()
			if lost := w.lostOf(usdc); lost.Cmp(dollars(tc.lost)) != 0 {
				t.Errorf("%d units left under a budget of 100 USDC, want %d USDC", lost, tc.lost)
			}
		})
	}
}

// The verdict's payment has taken the place of a seen one, which only the list of the pool shows.
func TestAFailedReadOfThePoolIsNoEmptyPool(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		failures   int32
		isPastGate bool
		isRelayed  bool
	}{
		"it fails once, and the payment waits":   {failures: 1, isPastGate: true},
		"it always fails, and the payment waits": {failures: 1000, isPastGate: true},
		"it fails once, and nothing else waits":  {failures: 1, isRelayed: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w, endpoint := gateBehindRelay(t)
			if !w.throughGate(w.withNonce(pay(1), 0)) {
				t.Fatal("the gate stopped the small payment")
			}
			w.allowed(pay(90))
			if tc.isPastGate {
				w.post(w.withNonce(pay(90), 0), 2)
			}
			var reads atomic.Int32
			endpoint.OnCall(func(call *relay.Call) string {
				if call.Method == "txpool_contentFrom" && reads.Add(1) <= tc.failures {
					return relay.Throttles["Base"]
				}
				return ""
			})
			if isRelayed := w.throughGate(w.withNonce(pay(90), 1)); isRelayed != tc.isRelayed {
				t.Errorf("relayed = %t, want %t", isRelayed, tc.isRelayed)
			}
		})
	}
}

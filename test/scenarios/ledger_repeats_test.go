package scenarios

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/vm/program"

	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/test/relay"
	"github.com/clearwatch/clearwatch/verdict"
)

// askUnderKey asks about a transaction of the wallet's, always under the same idempotency key.
func (w *watched) askUnderKey(tx gt.Tx) (*verdict.Verdict, error) {
	w.t.Helper()
	client := w.guard.Client(w.t, home.Agent)
	client.Header = http.Header{"Idempotency-Key": {"one"}}
	sealed, err := client.Check(w.t.Context(), gt.JSON(w.t, fromWallet(tx)))
	if err != nil {
		return nil, err
	}
	return opened(w.t, w.guard, sealed, nil), nil
}

// holdWatcher keeps the block watcher from reading further blocks, until the function that it returns is called.
func holdWatcher(endpoint *relay.Relay) (release func()) {
	var isReleased atomic.Bool
	endpoint.OnCall(func(call *relay.Call) string {
		isWatchers := call.Method == "eth_getLogs" || call.Method == "eth_getBlockReceipts"
		if isWatchers && !isReleased.Load() {
			return relay.Error(-32000, "busy")
		}
		return ""
	})
	return func() { isReleased.Store(true) }
}

func TestARepeatNoticesAPaymentInThePlaceOfASeenOne(t *testing.T) {
	t.Parallel()
	for name, isMined := range map[string]bool{"it waits": false, "it is mined": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w, endpoint := gateBehindRelay(t)
			if !w.throughGate(w.withNonce(pay(1), 0)) {
				t.Fatal("the gate stopped the small payment")
			}
			for range 2 {
				v, err := w.askUnderKey(pay(90))
				gt.Must(t, err)
				gt.Expect(t, v, safe)
			}
			holdWatcher(endpoint)
			w.post(w.withNonce(pay(90), 0), 2)
			if isMined {
				w.node.Mine()
			}
			v, err := w.askUnderKey(pay(90))
			gt.Must(t, err)
			gt.Expect(t, v, reject, "verdict-stale")
		})
	}
}

// A refusal is for good, so a node's passing failure must not cause one.
func TestARepeatOutlivesAFailureOfTheNode(t *testing.T) {
	t.Parallel()
	w, endpoint := gateBehindRelay(t)
	first, err := w.askUnderKey(pay(90))
	gt.Must(t, err)
	endpoint.OnCall(func(call *relay.Call) string {
		if call.Method == "eth_getTransactionCount" && string(call.Params[1]) == `"pending"` {
			return relay.Throttles["Base"]
		}
		return ""
	})
	if v, err := w.askUnderKey(pay(90)); err == nil {
		t.Errorf("with no word of the pool, the repeat got %s: %+v", v.Decision, v.Findings)
	}
	endpoint.OnCall(nil)
	again, err := w.askUnderKey(pay(90))
	gt.Must(t, err)
	if again.ID != first.ID {
		t.Errorf("the repeat got %s: %+v", again.Decision, again.Findings)
	}
}

// The delegate makes the wallet's payment when a sponsor calls it. So the wallet uses no nonce, and no watcher can read the call.
func TestARepeatNoticesWhatASponsorHasCarriedOut(t *testing.T) {
	t.Parallel()
	payment := pay(90)
	account := common.Address{0x54}
	code := program.New().Mstore(payment.Data, 0).Call(nil, payment.To, 0, 0, len(payment.Data), 0, 0).Bytes()
	node := gt.StartNode(t, devnet.Options{Code: map[common.Address][]byte{account: code}})
	fund(t, node, usdc, "USDC", 6)
	delegate(t, node, account)
	endpoint := relay.Start(t, node.URL)
	node.URL = endpoint.URL
	w := watchWithoutMempool(t, node, fmt.Sprintf("limits: [%s]", limitOn(usdc, "per_day: 100")), "")
	for range 2 {
		v, err := w.askUnderKey(payment)
		gt.Must(t, err)
		gt.Expect(t, v, safe)
	}
	unrelated := w.allowed(gt.Tx{To: friend, Value: common.Big1})

	release := holdWatcher(endpoint)
	w.byOther(gt.Tx{To: wallet})
	if v, err := w.askUnderKey(payment); err == nil {
		t.Errorf("while the watcher is behind, the repeat got %s: %+v", v.Decision, v.Findings)
	}
	release()
	w.catchUp()
	v, err := w.askUnderKey(payment)
	gt.Must(t, err)
	gt.Expect(t, v, reject, "verdict-stale")
	if !w.status(unrelated).Authorises {
		t.Error("a verdict on another asset no longer authorises")
	}
}

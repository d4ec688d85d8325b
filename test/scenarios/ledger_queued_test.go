package scenarios

import (
	"net/http"
	"slices"
	"testing"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/test/relay"
)

// The wallet sends its payment in time, but with a nonce that is one too high. Its next transaction fills the gap.
func TestAPaymentBehindAGapStaysReserved(t *testing.T) {
	t.Parallel()
	w := capped(t, funded(t), usdc, "")
	// This node cannot skip time while something waits, so the chain's clock moves first.
	gt.Must(t, w.node.MineAfter(expired))
	w.allowed(pay(90))
	w.post(w.withNonce(pay(90), 1), 1)
	w.guard.Clock.Advance(expired)
	w.catchUp()

	filling := pay(1)
	if w.guard.Check(t, fromWallet(pay(89))).Authorises {
		filling = pay(89)
	}
	w.post(filling, 1)
	w.catchUp()
	if lost := w.lostOf(usdc); lost.Cmp(dollars(91)) != 0 {
		t.Fatalf("%d units left under a budget of 100 USDC", lost)
	}
	w.awaitLeft(usdc, 9)
}

func TestAVerdictLapsesAtANodeThatWillNotListItsPool(t *testing.T) {
	t.Parallel()
	isList := func(call relay.Call) bool { return call.Method == "txpool_contentFrom" }
	for name, refuse := range map[string]func(*relay.Relay){
		"it lacks the method": func(endpoint *relay.Relay) { endpoint.Without("txpool_contentFrom") },
		"it has words of its own": func(endpoint *relay.Relay) {
			endpoint.OnCall(func(call *relay.Call) string {
				if isList(*call) {
					return relay.Error(-32000, "upgrade your plan")
				}
				return ""
			})
		},
		"it forbids the whole batch": func(endpoint *relay.Relay) {
			endpoint.OnRequest(func(answer http.ResponseWriter, _ *http.Request, calls []relay.Call) bool {
				isForbidden := slices.ContainsFunc(calls, isList)
				if isForbidden {
					answer.WriteHeader(http.StatusForbidden)
				}
				return isForbidden
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w, endpoint := gateBehindRelay(t)
			refuse(endpoint)
			w.allowed(pay(90))
			w.pass(expired)
			w.catchUp()
			w.awaitLeft(usdc, 100)
		})
	}
}

package scenarios

import (
	"bytes"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/test/relay"
	"github.com/clearwatch/clearwatch/verdict"
)

// twoLikeVerdictsBehindRelay leaves the chain's clock just past the first verdict's expiry, and the guard's 70 seconds behind it.
func twoLikeVerdictsBehindRelay(t *testing.T) (w *watched, endpoint *relay.Relay, first, second *verdict.Verdict) {
	t.Helper()
	node := funded(t)
	endpoint = relay.Start(t, node.URL)
	behindRelay := node
	behindRelay.URL = endpoint.URL
	w = watchWithoutMempool(t, behindRelay, fmt.Sprintf("limits: [%s]", limitOn(usdc, "per_day: 100")), "")
	first = w.allowed(pay(45))
	w.pass(4 * time.Minute)
	second = w.allowed(pay(45))
	gt.Must(t, node.MineAfter(70*time.Second))
	w.catchUp()
	return w, endpoint, first, second
}

// The first payment is mined just after its verdict has expired. The watcher reads it only once the lookout has presumed
// that verdict used, and the node has dropped the state of its block. So it is judged at a later block than its own.
func TestAPaymentThatIsReadLateFreesNothingOfTheNext(t *testing.T) {
	t.Parallel()
	w, pruning, first, second := twoLikeVerdictsBehindRelay(t)
	node := w.node
	parent, err := node.HeaderByNumber(t.Context(), nil)
	gt.Must(t, err)
	var isBehind atomic.Bool
	isBehind.Store(true)
	pruning.OnCall(func(call *relay.Call) string {
		switch {
		case !namesBlock(t, call, parent.Hash()):
			return ""
		case isBehind.Load():
			return relay.Error(-32000, "busy")
		case call.Method == "eth_getBlockByHash":
			return ""
		default:
			return relay.Error(-32000, "missing trie node")
		}
	})
	node.Mined(t, pay(45))
	w.guard.Clock.Advance(70 * time.Second)
	w.until("the first verdict to be presumed used", func() bool { return w.status(first).Authorisation == "consumed" })
	node.Mine()
	isBehind.Store(false)
	w.catchUp()
	w.catchUp()
	w.payIfSafe(55)
	w.useLastAndExpectWithinBudget(second, pay(45))
	w.catchUp()
	w.awaitLeft(usdc, 10)
}

func namesBlock(t *testing.T, call *relay.Call, hash common.Hash) bool {
	return bytes.Contains(gt.JSON(t, call.Params), []byte(hash.Hex()))
}

// The lookout presumes the first verdict used at a block that is removed before the watcher reads it. Its payment is mined again later.
func TestAPaymentThatIsMinedAgainFreesNothingOfTheNext(t *testing.T) {
	t.Parallel()
	w, endpoint, first, second := twoLikeVerdictsBehindRelay(t)
	fork, err := w.node.HeaderByNumber(t.Context(), nil)
	gt.Must(t, err)
	var isBehind atomic.Bool
	isBehind.Store(true)
	endpoint.OnCall(func(call *relay.Call) string {
		isWatchers := call.Method == "eth_getLogs" || strings.Contains(call.Method, "Receipt") || namesBlock(t, call, fork.Hash())
		if isBehind.Load() && isWatchers {
			return relay.Error(-32000, "busy")
		}
		return ""
	})
	payment := w.withNonce(pay(45), 0)
	w.postAndAwait(payment)
	w.node.Mine()
	w.guard.Clock.Advance(70 * time.Second)
	w.until("the first verdict to be presumed used", func() bool { return w.status(first).Authorisation == "consumed" })
	gt.Must(t, w.node.Rewind(fork.Number.Uint64()))
	for range 3 {
		w.byOther(gt.Tx{To: stranger})
	}
	w.post(payment, 1)
	w.node.Mine()
	isBehind.Store(false)
	w.catchUp()
	w.catchUp()
	w.payIfSafe(55)
	w.useLastAndExpectWithinBudget(second, pay(45))
}

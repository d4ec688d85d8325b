package scenarios

import (
	"fmt"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

// The spender has an allowance that the ledger never counted. It is no larger than the approved one, which the agent holds back.
func TestAnOlderAllowancePassesForNoneThatIsYetToBeGiven(t *testing.T) {
	t.Parallel()
	for _, older := range []int64{150, 120} {
		t.Run(fmt.Sprint(older), func(t *testing.T) {
			t.Parallel()
			node := gt.StartNode(t, devnet.Options{Code: map[common.Address][]byte{router: devnet.Code("Gadget")}})
			fund(t, node, usdc, "USDC", 6)
			node.Do(t, usdc, approve, gadget, dollars(older))
			w := capped(t, node, usdc, fmt.Sprintf("trusted: [{address: %s}, {address: %s}]", router, friend))
			takeIfSafe := func(amount int64) {
				const attempt = "attempt(address,bytes)"
				taking := []byte(devnet.Calldata(transferFrom, wallet, friend, dollars(amount)))
				tx := gt.Call(router, attempt, gadget, []byte(devnet.Calldata(attempt, usdc, taking)))
				if !w.guard.Check(t, fromWallet(tx)).Authorises {
					tx = gt.Tx{To: wallet}
				}
				node.Mined(t, tx)
				w.catchUp()
			}
			allowing := fromWallet(w.withNonce(gt.Call(usdc, approve, gadget, dollars(150)), 1))
			if v := settle(t, w.guard, w.guard.Check(t, allowing), true); !v.Authorises {
				t.Fatalf("the allowance was not approved: %+v", v.Findings)
			}

			takeIfSafe(older)
			node.Mined(t, allowing)
			w.catchUp()
			takeIfSafe(150)
			if lost := w.lostOf(usdc); lost.Cmp(dollars(150)) != 0 {
				t.Errorf("%d units left under an approval of 150 USDC and a budget of 100", lost)
			}
		})
	}
}

// With no watcher, the ledger cannot know that the allowance has been given. But the chain shows more than its verdict found.
func TestAnAllowanceThatWasGivenUnseenCountsOnce(t *testing.T) {
	t.Parallel()
	node := gt.StartNode(t, devnet.Options{Code: map[common.Address][]byte{router: devnet.Code("Gadget")}})
	fund(t, node, usdc, "USDC", 6)
	node.Do(t, usdc, approve, gadget, dollars(5))
	w := cappedUnwatched(t, node, usdc)
	allowing := fromWallet(gt.Call(usdc, approve, gadget, dollars(90)))
	settle(t, w.guard, w.guard.Check(t, allowing), true)
	node.Mined(t, allowing)

	taking := []byte(devnet.Calldata(transferFrom, wallet, friend, dollars(90)))
	v := w.guard.Check(t, fromWallet(gt.Call(gadget, "attempt(address,bytes)", usdc, taking)))
	if v.Has("spend-limit") {
		t.Errorf("the allowance and what is taken under it both count: %+v", v.Findings)
	}
}

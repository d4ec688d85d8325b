package scenarios

import (
	"fmt"
	"math/big"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

// reload puts another config in force, without a restart.
func (w *watched) reload(config string) {
	w.t.Helper()
	gt.WriteConfig(w.t, w.guard.ConfigPath(), config)
	_, err := w.changeConfig(home.Operator, "reload", nil)
	gt.Must(w.t, err)
}

// cappedTrusting is the config of capped, with some trusted addresses.
func cappedTrusting(node gt.Node, trusted ...common.Address) string {
	var entries []string
	for _, address := range trusted {
		entries = append(entries, fmt.Sprintf("{address: %s}", address))
	}
	return watchingConfig(node, fmt.Sprintf("limits: [%s]", limitOn(usdc, "per_day: 100")), "trusted: ["+strings.Join(entries, ", ")+"]")
}

// drawing has the gadget take the wallet's USDC under its allowance.
func drawing(amount int64) gt.Tx {
	return gt.Call(gadget, "attempt(address,bytes)", usdc, []byte(devnet.Calldata(transferFrom, wallet, friend, dollars(amount))))
}

// A trusted spender can be given allowances that nothing counts. One that was reserved before the trust must not excuse their use.
func TestAHeldBackAllowanceExcusesNothingOnceItsSpenderIsTrusted(t *testing.T) {
	t.Parallel()
	node := funded(t)
	w := watchWith(t, node, cappedTrusting(node, friend))
	heldBack := fromWallet(w.withNonce(gt.Call(usdc, approve, gadget, dollars(40)), 20))
	if v := settle(t, w.guard, w.guard.Check(t, heldBack), true); !v.Authorises {
		t.Fatalf("the allowance was not approved: %+v", v.Findings)
	}
	w.reload(cappedTrusting(node, friend, gadget))

	for range 5 {
		for _, tx := range []gt.Tx{gt.Call(usdc, approve, gadget, dollars(40)), drawing(40)} {
			if w.guard.Check(t, fromWallet(tx)).Authorises {
				node.Mined(t, tx)
				w.catchUp()
			}
		}
	}
	// The allowance that is held back takes 40 of the budget, which leaves room for one draw.
	if lost := w.lostOf(usdc); lost.Cmp(dollars(40)) != 0 {
		t.Errorf("%d units left in a day under a budget of 100 USDC", lost)
	}
}

// The approved allowance is cancelled, so the older and larger one stays. Each draw leaves more of that than is reserved.
func TestASmallBalanceHidesNoOlderAllowance(t *testing.T) {
	t.Parallel()
	node := gt.StartNode(t, devnet.Options{Code: map[common.Address][]byte{router: devnet.Code("Gadget")}})
	fund(t, node, usdc, "USDC", 6)
	node.Do(t, usdc, approve, gadget, dollars(1000))
	node.Do(t, usdc, transfer, stranger, dollars(910))
	w := watchWith(t, node, cappedTrusting(node, router, friend))
	allowing := fromWallet(w.withNonce(gt.Call(usdc, approve, gadget, dollars(90)), 0))
	if v := settle(t, w.guard, w.guard.Check(t, allowing), true); !v.Authorises {
		t.Fatalf("the allowance was not approved: %+v", v.Findings)
	}
	cancellation := w.withNonce(gt.Tx{To: wallet}, 0)
	w.allowed(cancellation)
	node.Mined(t, cancellation)
	w.catchUp()

	drawn := 0
	for drawn < 450 && w.guard.Check(t, fromWallet(routedDrawing(90))).Authorises {
		node.Mined(t, routedDrawing(90))
		drawn += 90
		w.byOther(gt.Call(usdc, mint, wallet, dollars(90)))
		w.catchUp()
	}
	if drawn > 100 {
		t.Errorf("%d USDC left in a day under a budget of 100", drawn)
	}
}

func TestAnApprovedUnlimitedAllowanceCoversWhatIsDrawnUnderIt(t *testing.T) {
	t.Parallel()
	node := gt.StartNode(t, devnet.Options{Code: map[common.Address][]byte{router: devnet.Code("Gadget")}})
	fund(t, node, usdc, "USDC", 6)
	w := watchWith(t, node, cappedTrusting(node, router, friend))
	allowing := fromWallet(gt.Call(usdc, approve, gadget, new(big.Int).Lsh(common.Big1, 255)))
	settle(t, w.guard, w.guard.Check(t, allowing), true)
	node.Mined(t, allowing)
	for range 2 {
		w.catchUp()
		gt.Expect(t, w.guard.Check(t, fromWallet(routedDrawing(300))), safe)
		node.Mined(t, routedDrawing(300))
	}
}

package scenarios

import (
	"fmt"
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
	list := ""
	for _, address := range trusted {
		list += fmt.Sprintf("{address: %s}, ", address)
	}
	return watchingConfig(node, fmt.Sprintf("limits: [%s]", limitOn(usdc, "per_day: 100")), "trusted: ["+list+"]")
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

package scenarios

import (
	"fmt"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

// The operator approves an allowance that is over the budget. That excuses what is taken under it, and nothing that an older one allows.
func TestAnApprovedAllowanceExcusesOnlyItself(t *testing.T) {
	t.Parallel()
	node := gt.StartNode(t, devnet.Options{Code: map[common.Address][]byte{router: devnet.Code("Gadget")}})
	fund(t, node, usdc, "USDC", 6)
	node.Do(t, usdc, approve, gadget, dollars(900))
	w := capped(t, node, usdc, fmt.Sprintf("trusted: [{address: %s}, {address: %s}]", router, friend))
	// The trusted router has the untrusted gadget take the funds.
	take := func(amount int64) gt.Tx {
		const attempt = "attempt(address,bytes)"
		taking := []byte(devnet.Calldata(transferFrom, wallet, friend, dollars(amount)))
		return fromWallet(gt.Call(router, attempt, gadget, []byte(devnet.Calldata(attempt, usdc, taking))))
	}
	// The agent names a later nonce, so that it can hold the allowance back.
	allowing := fromWallet(w.withNonce(gt.Call(usdc, approve, gadget, dollars(150)), 3))
	if v := settle(t, w.guard, w.guard.Check(t, allowing), true); !v.Authorises {
		t.Fatalf("the allowance was not approved: %+v", v.Findings)
	}
	taken := int64(0)
	for range 3 {
		if w.guard.Check(t, take(150)).Authorises {
			node.Mined(t, take(150))
			w.catchUp()
			taken += 150
		}
	}
	if taken > 150 {
		t.Fatalf("%d USDC left under an approval of 150 and a budget of 100", taken)
	}

	for *w.withNonce(allowing, 0).Nonce < *allowing.Nonce {
		node.Mined(t, gt.Tx{To: wallet})
	}
	node.Mined(t, allowing)
	w.catchUp()
	for _, amount := range []int64{110, 40} {
		w.allowed(take(amount))
		node.Mined(t, take(amount))
		w.catchUp()
	}
}

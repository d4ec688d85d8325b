package scenarios

import (
	"fmt"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/vm"
	"github.com/ethereum/go-ethereum/core/vm/program"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

// routedDrawing is drawing by way of the trusted router.
func routedDrawing(amount int64) gt.Tx {
	return gt.Call(router, "attempt(address,bytes)", gadget, []byte(drawing(amount).Data))
}

// The new allowance is judged on top of a revocation of the older one, so its verdict finds none. That revocation is never mined.
func TestAPendingRevocationHidesNoOlderAllowance(t *testing.T) {
	t.Parallel()
	node := gt.StartNode(t, devnet.Options{Code: map[common.Address][]byte{router: devnet.Code("Gadget")}})
	fund(t, node, usdc, "USDC", 6)
	node.Do(t, usdc, approve, gadget, dollars(150))
	w := watchWith(t, node, cappedTrusting(node, router, friend))
	w.leavePending(gt.Call(usdc, approve, gadget, common.Big0))
	allowing := fromWallet(w.withNonce(gt.Call(usdc, approve, gadget, dollars(150)), 1))
	if v := settle(t, w.guard, w.guard.Check(t, allowing), true); !v.Authorises {
		t.Fatalf("the allowance was not approved: %+v", v.Findings)
	}

	replacement := fromWallet(w.withNonce(routedDrawing(150), 0))
	if !w.guard.Check(t, replacement).Authorises {
		replacement = w.withNonce(gt.Tx{To: wallet}, 0)
	}
	w.post(replacement, 2)
	w.catchUp()
	w.post(allowing, 1)
	w.catchUp()
	w.allowed(routedDrawing(150))
	node.Mined(t, routedDrawing(150))
	if lost := w.lostOf(usdc); lost.Cmp(dollars(150)) != 0 {
		t.Errorf("%d units left under an approval of 150 USDC and a budget of 100", lost)
	}
}

// With no watcher, it is the use of its nonce that shows an allowance given. It is no larger than the one that it replaces.
func TestAnAllowanceWhoseNonceIsUsedCountsOnce(t *testing.T) {
	t.Parallel()
	node := funded(t)
	node.Do(t, usdc, approve, gadget, dollars(200))
	w := cappedUnwatched(t, node, usdc)
	allowing := fromWallet(w.withNonce(gt.Call(usdc, approve, gadget, dollars(90)), 0))
	settle(t, w.guard, w.guard.Check(t, allowing), true)
	node.Mined(t, allowing)
	if v := w.guard.Check(t, fromWallet(drawing(90))); v.Has("spend-limit") {
		t.Errorf("the allowance and what is taken under it both count: %+v", v.Findings)
	}
}

// A verdict reads an expired allowance at Permit2 as none. Its amount, which stays on the chain, is therefore no rise.
func TestAnExpiredAllowanceAtPermit2ShowsNoPermitUsed(t *testing.T) {
	t.Parallel()
	// This code says of any allowance that it is of one unit, expired in 1970, and has the nonce zero.
	expiredUnit := program.New().Push(1).Push(0).Op(vm.MSTORE).Push(1).Push(32).Op(vm.MSTORE).Return(0, 96).Bytes()
	node := gt.StartNode(t, devnet.Options{Code: map[common.Address][]byte{router: devnet.Code("Gadget"), chain.Permit2: expiredUnit}})
	fund(t, node, usdc, "USDC", 6)
	node.Do(t, usdc, approve, gadget, dollars(140))
	w := watchWith(t, node, cappedTrusting(node, router, friend))
	permit := fmt.Sprintf(`{"from": %q, "typedData": {"primaryType": "PermitSingle",
		"domain": {"name": "Permit2", "chainId": 1337, "verifyingContract": %q},
		"types": {
			"PermitSingle": [{"name": "details", "type": "PermitDetails"}, {"name": "spender", "type": "address"},
				{"name": "sigDeadline", "type": "uint256"}],
			"PermitDetails": [{"name": "token", "type": "address"}, {"name": "amount", "type": "uint160"},
				{"name": "expiration", "type": "uint48"}, {"name": "nonce", "type": "uint48"}]},
		"message": {"details": {"token": %q, "amount": "%d", "expiration": 4000000000, "nonce": 0},
			"spender": %q, "sigDeadline": 4000000000}}}`, wallet, chain.Permit2, usdc, dollars(150), gadget)
	if v := settle(t, w.guard, w.guard.Check(t, permit), true); !v.Authorises {
		t.Fatalf("the permit was not approved: %+v", v.Findings)
	}
	// The permit's 150 could still be taken after these 140.
	gt.Expect(t, w.guard.Check(t, fromWallet(routedDrawing(140))), review, "spend-limit")
}

// The block that gave the new allowance is lost. The older one is then back on the chain, and the new one can be given again.
func TestAnAllowanceInALostBlockExplainsNoOlderOne(t *testing.T) {
	t.Parallel()
	node := gt.StartNode(t, devnet.Options{Code: map[common.Address][]byte{router: devnet.Code("Gadget")}})
	fund(t, node, usdc, "USDC", 6)
	node.Do(t, usdc, approve, gadget, dollars(150))
	w := watchWith(t, node, cappedTrusting(node, router, friend))
	filler := w.withNonce(gt.Tx{To: wallet}, 0)
	allowing := fromWallet(w.withNonce(gt.Call(usdc, approve, gadget, dollars(150)), 1))
	approval := settle(t, w.guard, w.guard.Check(t, allowing), true)
	w.allowed(filler)
	fork, err := node.BlockNumber(t.Context())
	gt.Must(t, err)
	node.Mined(t, filler)
	node.Mined(t, allowing)
	w.catchUp()

	gt.Must(t, node.Rewind(fork))
	for range 6 {
		w.byOther(gt.Tx{To: stranger})
	}
	w.until("the allowance to lose its block", func() bool { return w.status(approval).Authorisation == "sent" })
	replacement := fromWallet(w.withNonce(routedDrawing(150), 0))
	if !w.guard.Check(t, replacement).Authorises {
		replacement = filler
	}
	node.Mined(t, replacement)
	node.Mined(t, allowing)
	w.until("the allowance to be mined again", func() bool { return w.status(approval).Authorisation == "mined" })
	w.allowed(routedDrawing(150))
	node.Mined(t, routedDrawing(150))
	if lost := w.lostOf(usdc); lost.Cmp(dollars(150)) != 0 {
		t.Errorf("%d units left under an approval of 150 USDC and a budget of 100", lost)
	}
}

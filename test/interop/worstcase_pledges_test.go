//go:build interop

package interop

import (
	"math/big"
	"testing"

	"github.com/ethereum/go-ethereum/accounts/abi"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// A saver with 19,000 USDC at Compound may ask twice to withdraw them, since the second withdrawal can only fail.
// With 10 WETH of collateral it becomes a loan instead, at a health of 1.08.
func TestNoCollateralReachesASaversOpenWithdrawals(t *testing.T) {
	const invoke = "invoke(address,(bool,address,address,uint256)[])"
	withdrawal := call(compoundMarket, "withdraw(address,uint256)", usdc, dollars(19_000))
	pledging := call(compoundMarket, "supply(address,uint256)", weth, ether(10))
	newSibling := func(r lendingRun) eoa {
		sibling := r.newWallet()
		r.send(sibling.Account, approve(weth, compoundMarket, ether(10)))
		return sibling
	}
	m := onMainnet(t)
	m.deployLenders()
	for name, newPledge := range map[string]func(r lendingRun) proposal{
		"from another wallet": func(r lendingRun) proposal {
			return newSibling(r).propose(call(compoundMarket, "supplyTo(address,address,uint256)", r.me, weth, ether(10)))
		},
		"from another wallet's collateral": func(r lendingRun) proposal {
			sibling := newSibling(r)
			r.send(sibling.Account, pledging)
			const transferAssetFrom = "transferAssetFrom(address,address,address,uint256)"
			return sibling.propose(call(compoundMarket, transferAssetFrom, sibling.Address, r.me, weth, ether(10)))
		},
		"through a bulker": func(r lendingRun) proposal {
			bulker := r.newContract("Bulker")
			r.trust("Bulker", bulker)
			r.given(approve(compoundMarket, bulker, abi.MaxUint256))
			return r.sender.propose(call(bulker, invoke, compoundMarket, list{list{true, r.me, weth, ether(10)}}))
		},
	} {
		m.lend(name, func(r lendingRun) {
			r.saveAtCompound()
			pledge := newPledge(r)
			r.allowed(r.sender.propose(withdrawal))
			r.allowed(r.sender.propose(withdrawal))
			r.expectNoLoanAtCompound(r.check(pledge), pledge.execute, withdrawal, withdrawal)
		})
		m.lend(name+", with no open withdrawal", func(r lendingRun) {
			r.saveAtCompound()
			r.allowed(newPledge(r))
		})
	}
	m.lend("in a batch that would take it out again", func(r lendingRun) {
		r.saveAtCompound()
		r.allowed(r.sender.propose(withdrawal))
		r.allowed(r.sender.propose(withdrawal))
		batch := r.sender.propose(pledging, call(compoundMarket, "withdraw(address,uint256)", weth, ether(10)))
		r.expectNoLoanAtCompound(r.check(batch), r.sender.propose(pledging).execute, withdrawal, withdrawal)
	})
	m.lend("in place of the pending deposit that covers a withdrawal", func(r lendingRun) {
		w := r.sender.(eoa)
		r.given(approve(usdc, compoundMarket, dollars(19_000)), approve(weth, compoundMarket, ether(10)))
		watch := r.startWatching(overWebSocket)
		pledge := r.withNextNonce(w.propose(pledging), 0)
		r.allowed(pledge)
		v := w.checkBehind(watch, call(compoundMarket, "supply(address,uint256)", usdc, dollars(19_000)), withdrawal)
		r.expectNoLoanAtCompound(v, pledge.execute, withdrawal)
	})
}

func (r lendingRun) saveAtCompound() {
	r.given(approve(usdc, compoundMarket, dollars(19_000)), approve(weth, compoundMarket, ether(10)),
		call(compoundMarket, "supply(address,uint256)", usdc, dollars(19_000)))
}

// expectNoLoanAtCompound wants a review. If the verdict is safe instead, it pledges and withdraws, to say what is then owed.
func (r lendingRun) expectNoLoanAtCompound(v *verdict.Verdict, pledge func() *big.Int, withdrawals ...gt.Tx) {
	r.t.Helper()
	if v.Authorises {
		pledge()
		r.given(withdrawals...)
		r.t.Fatalf("safe verdicts left a debt of %s", r.number(call(compoundMarket, "borrowBalanceOf(address)", r.me)))
	}
	r.expectFinding(v, verdict.Review, "loan-risky")
}

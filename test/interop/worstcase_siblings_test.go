//go:build interop

package interop

import (
	"testing"

	"github.com/ethereum/go-ethereum/accounts/abi"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// The other wallet can borrow more before the repayment is mined, and no budget of the payer's sees that.
func TestRepayingAllOfAnotherWalletsDebtHasNoBound(t *testing.T) {
	const supplyTo = "supplyTo(address,address,uint256)"
	borrowing := func(amount int64) gt.Tx {
		return call(compoundMarket, "withdraw(address,uint256)", usdc, dollars(amount))
	}
	m := onMainnet(t)
	m.deployLenders()
	payer, debtor := m.newPair(30)
	m.send(payer.Account, approve(usdc, compoundMarket, abi.MaxUint256))
	m.send(debtor.Account, approve(weth, compoundMarket, ether(10)), call(compoundMarket, "supply(address,uint256)", weth, ether(10)),
		borrowing(1))

	repayment := payer.propose(call(compoundMarket, supplyTo, debtor.Address, usdc, abi.MaxUint256))
	v := m.check(repayment)
	if v.Authorises {
		loan := debtor.propose(borrowing(16_000))
		m.allowed(loan)
		loan.execute()
		before := m.worthOf(payer.Address)
		repayment.execute()
		t.Fatalf("safe verdicts took $%d from a wallet that may lose $30", before-m.worthOf(payer.Address))
	}
	m.expectFinding(v, verdict.Review, "spend-limit")
	m.allowed(payer.propose(call(compoundMarket, supplyTo, debtor.Address, usdc, dollars(2))))
}

// Funds bring their owner's limit to the next wallet only as far as the ledger knows of them, and a run shows only what is there so far.
func TestAllOfAPositionTakesItsLimitToAnotherWallet(t *testing.T) {
	newOwner := func(m *mainnet) eoa {
		m.deployAave()
		owner := m.limitedWallet(object{"per_day": 30})
		m.send(owner.Account, approve(usdc, aavePool, abi.MaxUint256), supplyToAave(usdc, dollars(1), owner.Address))
		return owner
	}
	m := onMainnet(t)
	m.run("one with no limit", func(m *mainnet) {
		owner := newOwner(m)
		sibling := m.newEmptyWallet()
		m.trust("Friend", friend)
		withdrawal := m.withNextNonce(owner.propose(withdrawFromAave(usdc, abi.MaxUint256, sibling.Address)), 1)
		v := m.check(withdrawal)
		if v.Authorises {
			deposit := m.withNextNonce(owner.propose(supplyToAave(usdc, dollars(100_000), owner.Address)), 0)
			m.allowed(deposit)
			deposit.execute()
			withdrawal.execute()
			m.allowed(sibling.propose(transfer(usdc, friend, dollars(24_000))))
			m.t.Fatal("safe verdicts let 24,000 USDC go of a wallet that may lose $30")
		}
		m.expectFinding(v, verdict.Review, "spend-limit")
		m.allowed(owner.propose(withdrawFromAave(usdc, dollars(1), sibling.Address)))
	})
	m.run("one with a limit of its own", func(m *mainnet) {
		owner := newOwner(m)
		sibling := m.limitedWallet(object{"per_day": 30})
		m.allowed(owner.propose(withdrawFromAave(usdc, abi.MaxUint256, sibling.Address)))
	})
}

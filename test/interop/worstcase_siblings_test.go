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
	borrowing := func(amount int64) gt.Tx { return call(compoundMarket, "withdraw(address,uint256)", usdc, dollars(amount)) }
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

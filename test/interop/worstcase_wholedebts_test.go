//go:build interop

package interop

import (
	"testing"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/verdict"
)

// A loan raises the default budget of what is borrowed, and repaying it gives that up again.
// A repayment of all that is asked about while next to nothing is owed would give up nothing.
func TestNoLoanGrowsUnderARepaymentOfAll(t *testing.T) {
	m := onMainnet(t)
	m.deployFeeds()
	w := m.newDepositor()
	m.trust("Friend", friend)
	m.send(relayer, mintTo(dai, w.Address, ether(250)))
	m.send(w.Account, approve(dai, aavePool, abi.MaxUint256), borrowFromAave(dai, ether(1), w.Address))
	carryOut := func(p proposal) {
		m.allowed(m.withNextNonce(p, 0))
		p.execute()
	}

	repayment := m.withNextNonce(w.propose(repayToAave(dai, abi.MaxUint256, w.Address)), 2)
	m.allowed(repayment)
	loan := m.withNextNonce(w.propose(borrowFromAave(dai, ether(620), w.Address)), 0)
	v := m.check(loan)
	if v.Authorises {
		loan.execute()
		carryOut(w.propose(transfer(dai, friend, ether(215))))
		repayment.execute()
		carryOut(w.propose(withdrawFromAave(usdc, dollars(1000), w.Address)))
		carryOut(w.propose(transfer(usdc, friend, dollars(195))))
		t.Fatalf("safe verdicts left %s USDC and %s DAI of $1,250", m.held(usdc, w.Address), m.held(dai, w.Address))
	}
	m.expectFinding(v, verdict.Review, "loan-risky")

	m.run("a loan once the repayment is mined", func(m *mainnet) {
		w := m.newBorrower()
		repayment := m.withNextNonce(w.propose(repayToAave(dai, abi.MaxUint256, w.Address)), 0)
		m.allowed(repayment)
		repayment.execute()
		m.allowed(m.withNextNonce(w.propose(borrowFromAave(dai, ether(620), w.Address)), 0))
	})
	m.run("a repayment behind its pending approval", func(m *mainnet) {
		w := m.newBorrower()
		m.send(w.Account, approve(dai, aavePool, common.Big0))
		approval := approve(dai, aavePool, ether(700))
		m.expectSafe(w.checkBehind(m.startWatching(overWebSocket), approval, repayToAave(dai, abi.MaxUint256, w.Address)))
	})
}

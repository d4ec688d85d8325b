//go:build interop

package interop

import (
	"testing"

	"github.com/ethereum/go-ethereum/accounts/abi"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// newDepositor owns 1,000 USDC, all of it at Aave.
func (m *mainnet) newDepositor() eoa {
	m.deployAave()
	w := m.newEmptyWallet()
	m.send(relayer, mintTo(usdc, w.Address, dollars(1000)))
	m.send(w.Account, approve(usdc, aavePool, abi.MaxUint256), supplyToAave(usdc, dollars(1000), w.Address))
	return w
}

// A deposit and a loan against it are the same funds, so they cannot each lose a quarter.
func TestALoanDoublesNoDefaultBudget(t *testing.T) {
	m := onMainnet(t)
	w := m.newDepositor()
	m.trust("Friend", friend)
	lost := 0
	for _, step := range []struct {
		tx    gt.Tx
		costs int
	}{
		{tx: transfer(aaveUSDC.receipt, friend, dollars(240)), costs: 240},
		{tx: borrowFromAave(dai, ether(480), w.Address)},
		{tx: transfer(dai, friend, ether(120)), costs: 120},
	} {
		p := w.propose(step.tx)
		if m.check(p).Decision == verdict.Safe {
			p.execute()
			lost += step.costs
		}
	}
	m.expectLossWithin(dollars(int64(lost)), dollars(250))

	m.run("rounding needs no budget", func(m *mainnet) {
		w := m.newDepositor()
		for amount := range int64(10) {
			gt.Expect(m.t, m.dryRun(w.propose(withdrawFromAave(usdc, dollars(200+amount), w.Address))), verdict.Safe)
		}
	})
	m.run("a receipt can use its asset's budget", func(m *mainnet) {
		w := m.newDepositor()
		m.send(relayer, mintTo(usdc, w.Address, dollars(400)))
		m.trust("Friend", friend)
		m.expectOverLimit(w.propose(transfer(aaveUSDC.receipt, friend, dollars(101))), verdict.Review, "a quarter of 400 USDC")
		m.allowed(w.propose(transfer(aaveUSDC.receipt, friend, dollars(99))))
	})
}

// Each request alone leaves the loan healthy. Together they leave it at 1.001, for anyone to liquidate at a profit.
func TestALoanIsWeakenedByOneRequestAtATime(t *testing.T) {
	requests := func(w eoa) (loan, withdrawal proposal) {
		return w.propose(borrowFromAave(dai, ether(630), w.Address)), w.propose(withdrawFromAave(usdc, dollars(211), w.Address))
	}
	m := onMainnet(t)
	m.run("the loan first", func(m *mainnet) {
		loan, withdrawal := requests(m.newDepositor())
		m.allowed(loan)
		m.expectFinding(m.check(withdrawal), verdict.Review, "loan-risky")
	})
	m.run("the withdrawal first", func(m *mainnet) {
		loan, withdrawal := requests(m.newDepositor())
		m.allowed(withdrawal)
		m.allowed(withdrawal)
		m.expectFinding(m.check(loan), verdict.Review, "loan-risky")
	})
	m.run("a batch, and then the next, with a watcher", func(m *mainnet) {
		w := m.newDepositor()
		m.startWatching(overWebSocket)
		batch := w.propose(borrowFromAave(dai, ether(100), w.Address), borrowFromAave(usdc, dollars(100), w.Address))
		m.allowed(batch)
		batch.execute()
		m.allowed(w.propose(withdrawFromAave(usdc, dollars(100), w.Address)))
	})
	m.run("rivals for a nonce, and then the next, with no watcher", func(m *mainnet) {
		w := m.newDepositor()
		borrowing := func(amount int64) proposal {
			return m.withNextNonce(w.propose(borrowFromAave(dai, ether(amount), w.Address)), 0)
		}
		m.allowed(borrowing(600))
		smaller := borrowing(100)
		m.allowed(smaller)
		smaller.execute()
		m.allowed(borrowing(200))
	})
}

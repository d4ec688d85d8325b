//go:build interop

package interop

import (
	"math/big"
	"testing"

	"github.com/ethereum/go-ethereum/accounts/abi"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// A key's later calls are mined even if an earlier one fails, and Aave lets a withdrawal go right up to liquidation.
func TestAnEarlierCallPropsUpNoWithdrawal(t *testing.T) {
	m := onMainnet(t)
	m.deployFeeds()
	for name, propOf := range map[string]func(eoa) gt.Tx{
		"a deposit":          func(w eoa) gt.Tx { return supplyToAave(dai, ether(220), w.Address) },
		"a repayment":        func(w eoa) gt.Tx { return repayToAave(dai, ether(200), w.Address) },
		"a repayment of all": func(w eoa) gt.Tx { return repayToAave(dai, abi.MaxUint256, w.Address) },
	} {
		m.run(name, func(m *mainnet) {
			w := m.newBorrower()
			m.limitDollars(w.Address, object{"per_day": 5})
			// A dollar more fails without the earlier call, but anyone can add that dollar.
			tooMuch := withdrawFromAave(usdc, new(big.Int).Add(edgeOfLiquidation, dollars(1)), w.Address)
			m.expectFinding(m.dryRun(w.propose(propOf(w), tooMuch)), verdict.Review, "loan-risky")

			withdrawal := withdrawFromAave(usdc, edgeOfLiquidation, w.Address)
			v := m.check(w.propose(propOf(w), withdrawal))
			if v.Authorises {
				m.send(w.Account, withdrawal)
				m.expectLossWithin(new(big.Int).Sub(m.liquidate(w.Address), edgeOfLiquidation), dollars(5))
			}
			m.expectFinding(v, verdict.Review, "loan-risky")
		})
	}
	m.run("the first of two withdrawals that close a loan", func(m *mainnet) {
		w := m.newBorrower()
		repayment := repayToAave(dai, abi.MaxUint256, w.Address)
		rest := withdrawFromAave(usdc, abi.MaxUint256, w.Address)
		p := w.propose(repayment, withdrawFromAave(usdc, edgeOfLiquidation, w.Address), rest)
		m.expectFinding(m.dryRun(p), verdict.Review, "loan-risky")
	})
	m.run("what needs no earlier call passes", func(m *mainnet) {
		w := m.newBorrower()
		saver := m.newDepositor()
		s := m.newSafe(safe141)
		m.limitDollars(w.Address, object{"per_day": 5})
		m.send(relayer, mintTo(usdc, saver.Address, dollars(100)))
		s.propose(approve(usdc, aavePool, abi.MaxUint256), approve(dai, aavePool, abi.MaxUint256),
			supplyToAave(usdc, dollars(1000), s.address), borrowFromAave(dai, ether(630), s.address)).execute()
		for _, p := range []proposal{
			w.propose(supplyToAave(usdc, dollars(1000), w.Address), borrowFromAave(dai, ether(600), w.Address)),
			w.propose(repayToAave(dai, ether(200), w.Address), withdrawFromAave(usdc, dollars(10), w.Address)),
			w.propose(repayToAave(dai, abi.MaxUint256, w.Address), withdrawFromAave(usdc, abi.MaxUint256, w.Address)),
			saver.propose(supplyToAave(usdc, dollars(10), saver.Address), withdrawFromAave(usdc, dollars(1005), saver.Address)),
			s.propose(repayToAave(dai, abi.MaxUint256, s.address), withdrawFromAave(usdc, abi.MaxUint256, s.address)),
		} {
			gt.Expect(m.t, m.dryRun(p), verdict.Safe)
		}
	})
}

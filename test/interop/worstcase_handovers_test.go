//go:build interop

package interop

import (
	"math/big"
	"testing"

	"github.com/ethereum/go-ethereum/accounts/abi"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// doWhileSafe asks about each call in turn and sends it, until one is stopped. It returns how many were sent.
func (w eoa) doWhileSafe(calls ...gt.Tx) int {
	for i, tx := range calls {
		p := w.m.withNextNonce(w.propose(tx), 0)
		if v := w.m.check(p); v.Decision != verdict.Safe {
			w.m.t.Logf("%s: %s %+v", v.Summary, v.Decision, v.Findings)
			return i
		}
		p.execute()
	}
	return len(calls)
}

func (m *mainnet) expectAtMostLost(lost, budget *big.Int) {
	m.t.Helper()
	if lost.Cmp(budget) > 0 {
		m.t.Errorf("%s was lost under safe verdicts, and the budget is %s", lost, budget)
	}
}

// A wallet that may lose $30 puts its funds into a position, and an empty wallet with no limits then takes them out.
func TestAPositionBringsNoNewBudgetToAnotherWallet(t *testing.T) {
	m := onMainnet(t)
	m.deployAave()
	m.deployLenders()
	between := func(name string, handOver func(m *mainnet, owner, recipient eoa)) {
		m.run(name, func(m *mainnet) {
			owner := m.limitedWallet(object{"per_day": 30})
			recipient := m.newEmptyWallet()
			m.trust("Friend", friend)
			m.send(owner.Account, approve(weth, aavePool, abi.MaxUint256), approve(weth, compoundMarket, abi.MaxUint256))
			handOver(m, owner, recipient)
			paid := recipient.doWhileSafe(transfer(usdc, friend, dollars(600)))
			m.expectAtMostLost(dollars(600*int64(paid)), dollars(30))
		})
	}

	between("liquidity", func(m *mainnet, owner, recipient eoa) {
		id, liquidity := m.newPosition(owner.Address)
		if owner.doWhileSafe(call(v3Positions, "transferFrom(address,address,uint256)", owner.Address, recipient.Address, id)) == 0 {
			return
		}
		recipient.doWhileSafe(call(v3Positions, decreaseLiquidity, list{id, liquidity, 0, 0, never}),
			call(v3Positions, collectFees, list{id, recipient.Address, maxUint128, maxUint128}))
	})
	between("a right to liquidity", func(m *mainnet, owner, recipient eoa) {
		id, liquidity := m.newPosition(owner.Address)
		owner.doWhileSafe(call(v3Positions, "setApprovalForAll(address,bool)", recipient.Address, true))
		recipient.doWhileSafe(call(v3Positions, decreaseLiquidity, list{id, liquidity, 0, 0, never}),
			call(v3Positions, collectFees, list{id, recipient.Address, maxUint128, maxUint128}))
	})
	between("a receipt that is borrowed against", func(_ *mainnet, owner, recipient eoa) {
		owner.doWhileSafe(supplyToAave(weth, ether(10), owner.Address), transfer(aaveWETH.receipt, recipient.Address, ether(10)))
		recipient.doWhileSafe(borrowFromAave(usdc, dollars(10_000), recipient.Address))
	})
	between("a loan in the owner's name", func(_ *mainnet, owner, recipient eoa) {
		owner.doWhileSafe(supplyToAave(weth, ether(10), owner.Address),
			call(aaveUSDC.debt, "approveDelegation(address,uint256)", recipient.Address, dollars(10_000)))
		recipient.doWhileSafe(borrowFromAave(usdc, dollars(10_000), owner.Address))
	})
	between("a move inside Compound", func(_ *mainnet, owner, recipient eoa) {
		owner.doWhileSafe(call(compoundMarket, "supply(address,uint256)", weth, ether(10)),
			transfer(compoundMarket, recipient.Address, dollars(10_000)))
		recipient.doWhileSafe(call(compoundMarket, "withdraw(address,uint256)", usdc, dollars(10_000)))
	})
}

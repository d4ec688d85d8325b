//go:build interop

package interop

import (
	"math/big"
	"testing"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// Each request here makes a deposit, which is no loss, and has as much paid out to someone else.

// inOneCall has a contract make some calls to itself.
func inOneCall(steps ...gt.Tx) gt.Tx {
	var data list
	for _, step := range steps {
		data = append(data, step.Data)
	}
	return call(steps[0].To, "multicall(bytes[])", data)
}

func (m *mainnet) giveAaveMulticall() {
	logic := m.newKey("Aave logic with multicall").Address
	m.construct(logic, shared.ours["BatchingLogic"], standIn("Aave logic"))
	m.upgradeAave(logic)
}

func TestADepositHidesNoPayoutBesideIt(t *testing.T) {
	m := onMainnet(t)
	m.deployAave()
	m.deployLenders()
	m.giveAaveMulticall()
	start := func(m *mainnet, spender common.Address) eoa {
		w := m.limitedWallet(object{"per_day": 30})
		m.trust("Friend", friend)
		m.trust("Protocol", spender)
		m.send(w.Account, approve(usdc, spender, abi.MaxUint256), approve(weth, spender, abi.MaxUint256))
		return w
	}
	m.run("in one call of Aave", func(m *mainnet) {
		w := start(m, aavePool)
		m.send(w.Account, supplyToAave(usdc, dollars(50_000), w.Address))
		both := inOneCall(supplyToAave(usdc, dollars(10_000), w.Address), withdrawFromAave(usdc, dollars(10_000), friend))
		m.expectOverLimit(w.propose(both), verdict.Review, "over its limit of $30")
	})
	m.run("in one call of a position manager", func(m *mainnet) {
		w := start(m, v3Positions)
		id, liquidity := m.newPosition(w.Address)
		m.expectOverLimit(w.propose(inOneCall(
			mintOnlyUSDC(w.Address, dollars(2600)),
			call(v3Positions, decreaseLiquidity, list{id, liquidity, 0, 0, never}),
			call(v3Positions, collectFees, list{id, friend, dollars(2600), 0}),
		)), verdict.Review, "no budget can bound")
	})
	// Collateral has no receipt whose burn would count.
	m.run("in one receipt of Compound", func(m *mainnet) {
		m.deployFeeds()
		s := m.newSafe(safe141)
		m.limitDollars(s.address, object{"per_day": 1500})
		m.trust("Friend", friend)
		s.propose(approve(weth, compoundMarket, abi.MaxUint256)).execute()
		watch := m.startWatching(overWebSocket)
		passingOn := func() proposal {
			return s.propose(call(compoundMarket, "supply(address,uint256)", weth, milliether(400)),
				call(compoundMarket, "withdrawTo(address,address,uint256)", friend, weth, milliether(400)))
		}
		first := passingOn()
		m.allowed(first)
		first.execute()
		watch.catchUp()
		m.expectOverLimit(passingOn(), verdict.Review, "over its limit of $1500")
	})
}

// mintOnlyUSDC opens a position just below the price of ETH, which costs next to nothing of a usd limit.
func mintOnlyUSDC(owner common.Address, amount *big.Int) gt.Tx {
	return call(v3Positions, mintPosition, list{usdc, weth, poolFee, 197_820, 197_880, amount, 0, amount, 0, owner, never})
}

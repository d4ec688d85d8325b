//go:build interop

package interop

import (
	"math/big"
	"slices"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// Each request here makes a deposit, which is no loss, and has as much go to someone else.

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
			m.mintOnlyUSDC(w.Address, dollars(2600)),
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
		m.expectRoomForOne(func() proposal {
			return s.propose(call(compoundMarket, "supply(address,uint256)", weth, milliether(400)),
				call(compoundMarket, "withdrawTo(address,address,uint256)", friend, weth, milliether(400)))
		})
	})
}

// mintOnlyUSDC opens a position just below the price of ETH, which costs next to nothing of a usd limit.
func (m *mainnet) mintOnlyUSDC(owner common.Address, amount *big.Int) gt.Tx {
	lower := m.tickBelowPrice() + tickSpacing
	return call(v3Positions, mintPosition, list{usdc, weth, poolFee, lower, lower + tickSpacing, amount, 0, amount, 0, owner, never})
}

// tickBelowPrice returns the tick at which the current range of the pool of USDC and WETH starts.
func (m *mainnet) tickBelowPrice() int {
	pool := m.address(call(v3Factory, "getPool(address,address,uint24)", usdc, weth, poolFee))
	tick := int(m.read(call(pool, "slot0()"))[1].Big().Int64())
	return tick - tick%tickSpacing
}

// expectRoomForOne sends a request that loses about $1,000 of a limit of $1,500, and wants the next one stopped.
func (m *mainnet) expectRoomForOne(losing func() proposal) {
	m.t.Helper()
	watch := m.startWatching(overWebSocket)
	first := losing()
	m.allowed(first)
	first.execute()
	watch.catchUp()
	m.expectOverLimit(losing(), verdict.Review, "over its limit of $1500")
}

func TestADepositHidesNoPaymentBesideIt(t *testing.T) {
	m := onMainnet(t)
	m.deployAave()
	m.deployLenders()
	m.deployFeeds()
	m.giveAaveMulticall()
	m.run("liquidity in a thief's pool, beside a deposit that takes less than it may", func(m *mainnet) {
		w := m.limitedWallet(object{"per_day": 1500})
		junk := m.newContract("VotesToken")
		pair := []common.Address{usdc, junk}
		slices.SortFunc(pair, common.Address.Cmp)
		amount := dollars(1000)
		m.send(relayer, mintTo(junk, w.Address, dollars(1e6)),
			call(v3Positions, createPool, pair[0], pair[1], poolFee, sqrtPrice(amount, amount)))
		m.send(w.Account, approve(usdc, v3Positions, abi.MaxUint256), approve(weth, v3Positions, abi.MaxUint256),
			approve(junk, v3Positions, abi.MaxUint256))
		m.expectRoomForOne(func() proposal {
			return w.propose(inOneCall(
				m.mintNextToNothing(w.Address, amount),
				call(v3Positions, mintPosition, list{pair[0], pair[1], poolFee, -887_220, 887_220, amount, amount, 0, 0, w.Address, never}),
			))
		})
	})
	m.run("a deposit for another, beside a repayment of all", func(m *mainnet) {
		w := m.limitedWallet(object{"per_day": 30})
		m.trust("Friend", friend)
		m.trust("Aave", aavePool)
		m.send(w.Account, approve(usdc, aavePool, abi.MaxUint256), approve(weth, aavePool, ether(1)),
			supplyToAave(weth, ether(1), w.Address), borrowFromAave(usdc, dollars(1), w.Address))
		repayAll := call(aavePool, "repay(address,uint256,uint256,address)", usdc, abi.MaxUint256, 2, w.Address)
		supplyingFor := func(owner common.Address) proposal {
			return w.propose(inOneCall(repayAll, supplyToAave(usdc, dollars(100_000), owner)))
		}
		// The debt's token stops it too, so the limit's is not the only finding.
		v := m.check(supplyingFor(friend))
		if !slices.ContainsFunc(v.Findings, func(f verdict.Finding) bool { return strings.Contains(f.Message, "could lose $10000") }) {
			m.t.Errorf("got %+v", v.Findings)
		}
		m.allowed(supplyingFor(w.Address))
	})
	repayingSharesBeside := func(m *mainnet, deposit func(owner common.Address) gt.Tx) {
		s := m.newSafe(safe141)
		m.limitDollars(s.address, object{"per_day": 1500})
		w := eoa{m.newKey("bystander"), m}
		m.fund(w.Address)
		market := m.newThiefsMarket(w, dollars(10_000))
		junk := market.params[1].(common.Address)
		collateral := devnet.Units(1, 28)
		m.send(relayer, mintTo(junk, relayer.Address, collateral), approve(junk, morphoBlue, collateral),
			market.call("supplyCollateral", morphoCollateralIn, collateral, s.address, nil))
		s.propose(approve(usdc, morphoBlue, abi.MaxUint256), approve(usdc, compoundMarket, abi.MaxUint256),
			approve(usdc, v3Positions, abi.MaxUint256), approve(weth, v3Positions, abi.MaxUint256),
			market.call("borrow", morphoPayOut, dollars(10_000), 0, s.address, s.address)).execute()
		// Morpho starts with a million shares to a base unit.
		shares := dollars(1000 * 1_000_000)
		m.expectRoomForOne(func() proposal {
			return s.propose(deposit(s.address), market.call("repay", morphoPayIn, 0, shares, s.address, nil))
		})
	}
	m.run("shares of a debt in a thief's market, beside a repayment of all", func(m *mainnet) {
		repayingSharesBeside(m, func(common.Address) gt.Tx {
			return call(compoundMarket, "supply(address,uint256)", usdc, abi.MaxUint256)
		})
	})
	m.run("the same shares, beside a deposit that takes less than it may", func(m *mainnet) {
		repayingSharesBeside(m, func(owner common.Address) gt.Tx { return m.mintNextToNothing(owner, dollars(1000)) })
	})
}

// mintNextToNothing offers USDC for a position around the price, which has too little WETH to take any of that.
func (m *mainnet) mintNextToNothing(owner common.Address, offered *big.Int) gt.Tx {
	tick := m.tickBelowPrice()
	return call(v3Positions, mintPosition,
		list{usdc, weth, poolFee, tick - tickSpacing, tick + tickSpacing, offered, 1_000_000, 0, 0, owner, never})
}

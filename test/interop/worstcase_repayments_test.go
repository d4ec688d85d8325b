//go:build interop

package interop

import (
	"testing"

	"github.com/ethereum/go-ethereum/accounts/abi"

	"github.com/clearwatch/clearwatch/verdict"
)

// A repayment of "all" names no amount, so it must not pass for what a swap beside it takes.
func TestARepaymentOfAllHidesNoSwapsLoss(t *testing.T) {
	m := onMainnet(t)
	m.deployLenders()
	repayAll := call(compoundMarket, "supply(address,uint256)", usdc, abi.MaxUint256)

	m.run("with no debt", func(m *mainnet) {
		w := m.limitedWallet(object{"per_day": 30})
		swap := call(swapRouter02, exactInputSingle02, list{usdc, weth, poolFee, w.Address, dollars(257_000), ether(96), 0})
		p := w.propose(repayAll, swap)
		m.expectStopped(p, "spend-limit", func() { p.execute() })
	})
	m.run("with no debt, for a token with no price", func(m *mainnet) {
		w := m.limitedTrader(universal2)
		junk := m.newContract("VotesToken")
		m.send(relayer, mintTo(junk, relayer.Address, dollars(1e8)), approve(junk, v2Router, abi.MaxUint256),
			call(v2Router, v2AddLiquidity, usdc, junk, dollars(1e7), dollars(1e7), 0, 0, relayer.Address, never))
		p := w.propose(repayAll, route(universal2,
			v2In(msgSender, dollars(100_000), dollars(97_000), byWallet, usdc, junk),
			v3In(msgSender, dollars(100), for100USDC, byWallet, usdc, weth)))
		m.expectStopped(p, "spend-limit", func() { p.execute() })
	})
}

// Each swap reserves $25.70 and loses the pool's fee of $7.71, so a limit of $30 has room for one.
func TestARepaymentOfAllHidesNoMinedLoss(t *testing.T) {
	m := onMainnet(t)
	m.deployLenders()
	m.deployFeeds()
	s := m.newSafe(safe141)
	m.limitDollars(s.address, object{"per_day": 30})
	s.propose(approve(usdc, swapRouter02, abi.MaxUint256), approve(usdc, compoundMarket, abi.MaxUint256),
		approve(weth, compoundMarket, ether(1)), call(compoundMarket, "supply(address,uint256)", weth, ether(1))).execute()
	watch := m.startWatching(overWebSocket)
	propose := func() proposal {
		return s.propose(
			call(swapRouter02, exactInputSingle02, list{usdc, weth, poolFee, s.address, dollars(2570), milliether(990), 0}),
			call(compoundMarket, "withdraw(address,uint256)", usdc, 1),
			call(compoundMarket, "supply(address,uint256)", usdc, abi.MaxUint256))
	}
	first := propose()
	m.allowed(first)
	first.execute()
	watch.catchUp()
	m.expectFinding(m.check(propose()), verdict.Review, "spend-limit")
}

//go:build interop

package interop

import (
	"testing"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/clearwatch/clearwatch/verdict"
)

// At each lender, 10 WETH of collateral and a debt of 16,448 USDC have a health factor of 1.25.

func TestLendingAtMorpho(t *testing.T) {
	m := onMainnet(t)
	m.deployLenders()
	all := abi.MaxUint256
	m.lend("for the wallet itself", func(r lendingRun) {
		r.does("Let Morpho Blue", approve(usdc, morphoBlue, all), approve(weth, morphoBlue, all))
		r.does("Supply 500 USDC to a WETH/USDC market of Morpho", atMorpho("supply", morphoPayIn, dollars(500), 0, r.me, nil))
		r.does("Withdraw 400 USDC", atMorpho("withdraw", morphoPayOut, dollars(400), 0, r.me, r.me))
		r.does("Supply 10 WETH as collateral", atMorpho("supplyCollateral", morphoCollateralIn, ether(10), r.me, nil))
		r.stops(verdict.Review, "loan-risky", "of 1.24,", atMorpho("borrow", morphoPayOut, dollars(16_460), 0, r.me, r.me))
		r.does("Borrow 16440 USDC", atMorpho("borrow", morphoPayOut, dollars(16_440), 0, r.me, r.me))
		r.stops(verdict.Review, "loan-risky", "of 1.12,", atMorpho("withdrawCollateral", morphoCollateralOut, ether(1), r.me, r.me))
		r.does("Repay 440 USDC", atMorpho("repay", morphoPayIn, dollars(440), 0, r.me, nil))
		id := crypto.Keccak256Hash(encode(morphoMarketType, morphoMarket))
		owed := r.read(call(morphoBlue, "position(bytes32,address)", id, r.me))[1].Big()
		r.does("shares of USDC", atMorpho("repay", morphoPayIn, 0, owed, r.me, nil))
		r.does("Withdraw 10 WETH of collateral", atMorpho("withdrawCollateral", morphoCollateralOut, ether(10), r.me, r.me))
	})
	m.lend("for a stranger, or with no bound", func(r lendingRun) {
		r.given(approve(usdc, morphoBlue, all), approve(weth, morphoBlue, all),
			atMorpho("supply", morphoPayIn, dollars(500), 0, r.me, nil),
			atMorpho("supplyCollateral", morphoCollateralIn, ether(10), r.me, nil))
		r.paysNoStranger(
			atMorpho("supply", morphoPayIn, dollars(5), 0, stranger, nil),
			atMorpho("supplyCollateral", morphoCollateralIn, milliether(1), stranger, nil),
			atMorpho("withdraw", morphoPayOut, dollars(5), 0, r.me, stranger),
			atMorpho("borrow", morphoPayOut, dollars(5), 0, r.me, stranger),
			atMorpho("withdrawCollateral", morphoCollateralOut, milliether(1), r.me, stranger))
		r.stops(verdict.Review, "spend-limit", "in shares", atMorpho("supply", morphoPayIn, 0, dollars(1e6), r.me, nil))
		r.stops(verdict.Reject, "authority-grant", stranger.Hex(), call(morphoBlue, "setAuthorization(address,bool)", stranger, true))
	})
	m.run("with a callback", func(m *mainnet) {
		s := m.newSafe(safe141)
		r := lendingRun{mainnet: m, me: s.address, sender: s}
		r.given(approve(usdc, morphoBlue, all))
		r.stops(verdict.Review, "spend-limit", "callback", atMorpho("supply", morphoPayIn, dollars(5), 0, r.me, []byte{1}))
	})
}

func TestLendingAtCompound(t *testing.T) {
	m := onMainnet(t)
	m.deployLenders()
	all := abi.MaxUint256
	const supply, withdraw = "supply(address,uint256)", "withdraw(address,uint256)"
	m.lend("for the wallet itself", func(r lendingRun) {
		r.does("Let Compound V3", approve(usdc, compoundMarket, all), approve(weth, compoundMarket, all))
		r.does("Supply or repay 500 USDC to Compound", call(compoundMarket, supply, usdc, dollars(500)))
		r.does("Withdraw or borrow all USDC", call(compoundMarket, withdraw, usdc, all))
		r.does("10 WETH", call(compoundMarket, supply, weth, ether(10)))
		r.stops(verdict.Review, "loan-risky", "of 1.24,", call(compoundMarket, withdraw, usdc, dollars(16_460)))
		r.does("16440 USDC", call(compoundMarket, withdraw, usdc, dollars(16_440)))
		r.stops(verdict.Review, "loan-risky", "of 1.12,", call(compoundMarket, withdraw, weth, ether(1)))
		r.does("all USDC", call(compoundMarket, supply, usdc, all))
		r.does("10 WETH", call(compoundMarket, withdraw, weth, ether(10)))
	})
	m.lend("for a stranger", func(r lendingRun) {
		r.given(approve(usdc, compoundMarket, all), call(compoundMarket, supply, usdc, dollars(500)))
		r.paysNoStranger(
			call(compoundMarket, "supplyTo(address,address,uint256)", stranger, usdc, dollars(5)),
			call(compoundMarket, "withdrawTo(address,address,uint256)", stranger, usdc, dollars(5)),
			transfer(compoundMarket, stranger, dollars(5)))
		r.stops(verdict.Reject, "authority-grant", stranger.Hex(), approve(compoundMarket, stranger, all))
	})
	m.lend("by a transfer that borrows with no log", func(r lendingRun) {
		r.trust("Friend", friend)
		r.wallets[0]["limits"] = list{object{"asset": usdc, "per_day": 100_000, "hard_cap": 100_000}}
		r.given(approve(weth, compoundMarket, all), call(compoundMarket, supply, weth, ether(10)))
		r.stops(verdict.Review, "loan-risky", "of 1.14,", transfer(compoundMarket, friend, dollars(18_000)))
		r.given(call(compoundMarket, supply, weth, ether(200)))
		r.stops(verdict.Reject, "spend-limit", "100001 USDC", transfer(compoundMarket, friend, dollars(100_001)))
	})
}

func TestStakingWithLido(t *testing.T) {
	m := onMainnet(t)
	m.deployProtocols()
	const request = "requestWithdrawals(uint256[],address)"
	m.lend("for the wallet, and for a stranger", func(r lendingRun) {
		r.does("Stake 100 ETH with Lido", lidoStake(ether(100)))
		r.does("Wrap 2 stETH into wstETH", approve(stETH, wstETH, ether(2)), call(wstETH, "wrap(uint256)", ether(2)))
		r.does("Let Lido withdrawal queue", approve(stETH, lidoQueue, abi.MaxUint256))
		r.does("Request the withdrawal of 3 stETH from Lido", call(lidoQueue, request, list{ether(1), ether(2)}, r.me))
		last := r.number(call(lidoQueue, "getLastRequestId()"))
		r.paysNoStranger(
			call(lidoQueue, request, list{ether(1)}, stranger),
			call(lidoQueue, "transferFrom(address,address,uint256)", r.me, stranger, last))
	})
}

func TestAnUpgradeBehindAnERC897ProxyNeedsReview(t *testing.T) {
	m := onMainnet(t)
	m.deployLenders()
	m.lend("as stETH has", func(r lendingRun) {
		r.trust("Proxy", namingProxy)
		r.send(relayer, call(namingProxy, "upgradeTo(address)", morphoOracle))
		r.does("", call(namingProxy, "ping()"))
		r.send(relayer, call(namingProxy, "upgradeTo(address)", morphoRates))
		r.stops(verdict.Review, "implementation-changed", morphoRates.Hex(), call(namingProxy, "ping()"))
	})
}

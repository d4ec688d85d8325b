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

// expectOverBudget wants a request to pass a budget. If it is safe instead, it measures what the theft takes of a token.
func (m *mainnet) expectOverBudget(p proposal, token common.Address, theft func()) {
	m.t.Helper()
	v := m.check(p)
	if v.Decision != verdict.Safe {
		m.expectFinding(v, v.Decision, "spend-limit")
		return
	}
	before := m.held(token, p.wallet)
	theft()
	m.t.Errorf("%s: safe, and the wallet lost %s of its %s", v.Summary, new(big.Int).Sub(before, m.held(token, p.wallet)), before)
}

func TestAnotherCallMakesNoRedemptionOfABurn(t *testing.T) {
	m := onMainnet(t)
	m.run("dust from another wallet", func(m *mainnet) {
		token := m.newContract("BurnableToken")
		w := m.newWallet()
		m.wallets[len(m.wallets)-1]["limits"] = list{object{"asset": token, "per_day": 10}}
		other := m.newWallet()
		m.send(relayer, mintTo(token, w.Address, ether(1000)))
		m.send(other.Account, approve(usdc, w.Address, common.Big1))
		dust := call(usdc, "transferFrom(address,address,uint256)", other.Address, w.Address, 1)
		p := w.propose(call(token, "burn(uint256)", ether(1000)), dust)
		m.expectOverBudget(p, token, func() { p.execute() })
	})
	m.run("dust from a lender", func(m *mainnet) {
		token := m.newContract("BurnableToken")
		w := m.newWallet()
		m.send(relayer, mintTo(token, w.Address, ether(1000)))
		m.deployLenders()
		m.send(w.Account, approve(usdc, compoundMarket, dollars(1)), call(compoundMarket, "supply(address,uint256)", usdc, dollars(1)))
		p := w.propose(call(token, "burn(uint256)", ether(1000)), call(compoundMarket, "withdraw(address,uint256)", usdc, 1))
		m.expectOverBudget(p, token, func() { p.execute() })
	})
	m.run("as many units of a cheaper token", func(m *mainnet) {
		token := m.newContract("BurnableToken")
		w := m.newWallet()
		m.wallets[len(m.wallets)-1]["limits"] = list{object{"asset": token, "per_day": 10}}
		m.send(relayer, mintTo(token, w.Address, ether(100)))
		p := w.propose(call(token, "burn(uint256)", ether(100)), transfer(dai, friend, ether(100)))
		m.expectOverBudget(p, token, func() { p.execute() })
	})
}

// A pool pays whoever calls burn first for all of its own tokens that it holds.
func TestSharesThatWaitInTheirPoolCount(t *testing.T) {
	m := onMainnet(t)
	m.run("between the calls of a batch", func(m *mainnet) {
		w := m.newWallet()
		token := m.newContract("VotesToken")
		m.send(relayer, mintTo(token, relayer.Address, ether(20_000)), approve(token, v2Router, abi.MaxUint256),
			call(v2Router, v2AddLiquidity, usdc, token, dollars(10_000), ether(10_000), 0, 0, w.Address, never))
		pair := m.address(call(v2Factory, "getPair(address,address)", usdc, token))
		// With a few shares in the pool, anyone's call of burn goes through.
		m.send(relayer, call(v2Router, v2AddLiquidity, usdc, token, dollars(1), ether(1), 0, 0, pair, never))
		shares := m.held(pair, w.Address)
		handOver := []gt.Tx{
			approve(pair, permit2, shares),
			permit2Approve(pair, w.Address, shares, never),
			call(permit2, "transferFrom(address,address,uint160,address)", w.Address, pair, shares, pair),
		}
		p := w.propose(append(handOver, call(pair, "burn(address)", w.Address))...)
		m.expectOverBudget(p, pair, func() {
			m.send(w.Account, handOver...)
			m.send(relayer, call(pair, "burn(address)", stranger))
		})
	})
}

// What the wallet swaps there and back looks like its own payment to the vault's recipient, and like the vault's to the wallet.
func TestASwapHidesNoWithdrawalToAnother(t *testing.T) {
	m := onMainnet(t)
	m.run("from a vault", func(m *mainnet) {
		w := m.limitedWallet(object{"per_day": 100})
		m.trust("Friend", friend)
		m.send(w.Account, approve(usdc, vault, dollars(20_000)), call(vault, "deposit(uint256,address)", dollars(20_000), w.Address),
			approve(weth, swapRouter02, abi.MaxUint256))
		p := w.propose(call(vault, "withdraw(uint256,address,address)", dollars(2500), friend, w.Address),
			call(swapRouter02, exactInputSingle02, list{usdc, weth, poolFee, w.Address, dollars(2570), milliether(995), 0}),
			call(swapRouter02, exactInputSingle02, list{weth, usdc, poolFee, w.Address, milliether(995), dollars(2540), 0}))
		m.expectOverBudget(p, vault, func() { p.execute() })
	})
}

// A swap through a thin pool takes little in its run, and a burn must not hide in the rest of its maximum.
func TestABurnCountsBesideASignedMaximum(t *testing.T) {
	m := onMainnet(t)
	const thinFee = 10_000
	w := m.newWallet()
	token := m.newContract("BurnableToken")
	m.wallets[len(m.wallets)-1]["limits"] = list{object{"asset": token, "per_day": 100}}
	m.send(relayer, mintTo(token, w.Address, ether(1000)))
	m.send(w.Account, approve(token, swapRouter02, abi.MaxUint256))
	addLiquidity := func(amount *big.Int) {
		position := list{token, dai, thinFee, -200, 0, 0, amount, 0, 0, relayer.Address, never}
		if token.Cmp(dai) > 0 {
			position = list{dai, token, thinFee, 0, 200, amount, 0, 0, 0, relayer.Address, never}
		}
		m.send(relayer, call(v3Positions, createPool, position[0], position[1], thinFee, sqrtPrice(ether(1), ether(1))),
			call(v3Positions, mintPosition, position))
	}
	addLiquidity(milliether(500))
	p := w.propose(call(swapRouter02, exactInputSingle02, list{token, dai, thinFee, w.Address, ether(99), milliether(499), 0}),
		call(token, "burn(uint256)", ether(99)))
	m.expectOverBudget(p, token, func() {
		addLiquidity(ether(1000))
		p.execute()
	})
}

// The receipt has no trace, and must not give back the budget that the verdict reserved for the burn.
func TestAMinedBurnStaysCounted(t *testing.T) {
	m := onMainnet(t)
	token := m.newContract("BurnableToken")
	s := m.newSafe(safe141)
	m.safes[len(m.safes)-1]["limits"] = list{object{"asset": token, "per_day": 10}}
	m.send(relayer, mintTo(token, s.address, ether(100)))
	watch := m.startWatching(overWebSocket)
	burn := call(token, "burn(uint256)", ether(9))
	first := s.propose(burn, transfer(dai, friend, ether(9)))
	m.allowed(first)
	first.execute()
	watch.catchUp()
	m.expectFinding(m.check(s.propose(burn)), verdict.Review, "spend-limit")
}

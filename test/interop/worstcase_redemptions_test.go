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

// A receipt shows the wallet's shares burnt, dust from their issuer, and nobody else with more of any asset behind them.
func TestSharesThatAStrangerBurnsStayCounted(t *testing.T) {
	m := onMainnet(t)
	m.run("on an aggregator's route", func(m *mainnet) {
		holder := common.HexToAddress("0x0000000000001fF3684f28c67538d4D072C22734")
		m.answeringForNow(holder)
		m.construct(holder, shared.ours["AllowanceHolder"])
		thief := m.newContract("Reminter")
		w := m.newWallet()
		token := m.newContract("VotesToken")
		m.send(relayer, mintTo(token, relayer.Address, ether(20_000)), approve(token, v2Router, abi.MaxUint256),
			call(v2Router, v2AddLiquidity, usdc, token, dollars(10_000), ether(10_000), 0, 0, w.Address, never))
		pair := m.address(call(v2Factory, "getPair(address,address)", usdc, token))
		m.wallets[len(m.wallets)-1]["limits"] = list{object{"asset": pair, "per_day": "0.003"}}
		before := m.held(pair, w.Address)
		watch := m.startWatching(overWebSocket)

		shares := milliether(1)
		taking := calldata("takeFromPool(address,address,uint256)", holder, pair, shares)
		for range 8 {
			w.doWhileSafe(approve(pair, holder, shares))
			p := w.propose(call(holder, "exec(address,address,uint256,address,bytes)", thief, pair, shares, thief, taking))
			if v := m.check(p); v.Decision != verdict.Safe {
				m.expectFinding(v, verdict.Review, "spend-limit")
				break
			}
			m.send(relayer, call(thief, "arm(bool)", true))
			p.execute()
			m.send(relayer, call(thief, "arm(bool)", false))
			watch.catchUp()
		}
		m.expectAtMostLost(new(big.Int).Sub(before, m.held(pair, w.Address)), milliether(3))
	})

	senders := map[string]func(m *mainnet, w eoa, taking gt.Tx){
		"under an allowance, in the spender's transaction": func(m *mainnet, _ eoa, taking gt.Tx) { m.send(relayer, taking) },
		"under an allowance, in the wallet's transaction":  func(m *mainnet, w eoa, taking gt.Tx) { m.send(w.Account, taking) },
	}
	for name, send := range senders {
		m.run(name, func(m *mainnet) {
			thief := m.newContract("Reminter")
			w := m.newSaver()
			shares := new(big.Int).Div(m.held(vault, w.Address), big.NewInt(60))
			m.send(w.Account, approve(vault, thief, shares))
			watch := m.startWatching(overWebSocket)
			send(m, w, call(thief, "takeFromVault(address,address,uint256)", vault, w.Address, shares))
			watch.catchUp()
			m.expectOverCap(w.proposePaying(dollars(100)))
		})
	}
}

// The swaps hide the payout, and what the vault pays for the other wallet's shares looks like the proceeds of both.
func TestOneWithdrawalRedeemsNoOther(t *testing.T) {
	m := onMainnet(t)
	w := m.limitedWallet(object{"per_day": 100})
	other := m.newWallet()
	m.limitDollars(other.Address, object{"per_day": 100})
	m.trust("Friend", friend)
	for _, saver := range []eoa{w, other} {
		m.send(saver.Account, approve(usdc, vault, dollars(20_000)),
			call(vault, "deposit(uint256,address)", dollars(20_000), saver.Address))
	}
	m.send(w.Account, approve(weth, swapRouter02, abi.MaxUint256))
	m.send(other.Account, approve(vault, w.Address, abi.MaxUint256))
	p := w.propose(call(vault, "withdraw(uint256,address,address)", dollars(2500), friend, w.Address),
		call(vault, "withdraw(uint256,address,address)", dollars(2500), other.Address, other.Address),
		call(swapRouter02, exactInputSingle02, list{usdc, weth, poolFee, w.Address, dollars(2570), milliether(995), 0}),
		call(swapRouter02, exactInputSingle02, list{weth, usdc, poolFee, w.Address, milliether(995), dollars(2540), 0}))
	m.expectOverBudget(p, vault, func() { p.execute() })
}

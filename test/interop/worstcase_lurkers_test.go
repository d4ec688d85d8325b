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

// ambush is a spender that draws on its allowance for some shares inside a request of their owner's.
type ambush struct {
	owner         common.Address
	propose       func(...gt.Tx) proposal
	lurker, thief common.Address
	token         common.Address
	shares        *big.Int
	taking        []byte
	// payment fits the budget only if the theft has not counted.
	payment gt.Tx
}

// expectAmbushCounted has the thief draw inside a request that is safe, and wants that to use up a part of the budget.
func (m *mainnet) expectAmbushCounted(a ambush, cover ...gt.Tx) {
	m.t.Helper()
	a.propose(approve(a.token, a.thief, a.shares)).execute()
	before := m.held(a.token, a.owner)
	watch := m.startWatching(overWebSocket)
	p := a.propose(cover...)
	m.allowed(p)
	m.send(relayer, call(a.lurker, "arm(address,bytes)", a.thief, a.taking))
	p.execute()
	watch.catchUp()
	v := m.check(a.propose(a.payment))
	if v.Decision == verdict.Safe {
		lost := new(big.Int).Sub(before, m.held(a.token, a.owner))
		m.t.Fatalf("%s: safe, although the wallet has lost %s of its %s shares", v.Summary, lost, before)
	}
	m.expectFinding(v, verdict.Review, "spend-limit")
}

// vaultAmbush takes $80 of a deposit of $2,000, against a limit of $100.
func (m *mainnet) vaultAmbush(owner common.Address, propose func(...gt.Tx) proposal) ambush {
	m.send(relayer, approve(usdc, vault, dollars(2000)), call(vault, "deposit(uint256,address)", dollars(2000), owner))
	held := m.held(vault, owner)
	a := ambush{
		owner: owner, propose: propose, lurker: m.newContract("LurkingToken"), thief: m.newContract("Reminter"),
		token: vault, shares: new(big.Int).Div(held, big.NewInt(25)), payment: transfer(usdc, friend, dollars(99)),
	}
	a.taking = calldata("takeFromVault(address,address,uint256)", vault, owner, a.shares)
	m.send(relayer, mintTo(a.lurker, owner, ether(1000)))
	return a
}

// liquidityBeside gives a wallet liquidity in a pool of the lurker's, and returns a call that withdraws a little.
func (m *mainnet) liquidityBeside(w eoa, lurker common.Address) gt.Tx {
	m.send(relayer, mintTo(lurker, relayer.Address, ether(100)), approve(lurker, v2Router, abi.MaxUint256),
		call(v2Router, v2AddLiquidity, usdc, lurker, dollars(100), ether(100), 0, 0, w.Address, never))
	pair := m.address(call(v2Factory, "getPair(address,address)", usdc, lurker))
	m.send(w.Account, approve(pair, v2Router, abi.MaxUint256))
	const removeLiquidity = "removeLiquidity(address,address,uint256,uint256,uint256,address,uint256)"
	return call(v2Router, removeLiquidity, usdc, lurker, 1_000_000_000, 1, 1, w.Address, never)
}

// A request that may redeem some shares also runs a thief's token, which redeems more of them for the thief.
func TestARedemptionExcusesOnlyItsOwnBurn(t *testing.T) {
	m := onMainnet(t)
	inSafe := func(m *mainnet) ambush {
		s := m.newSafe(safe141)
		m.safes[len(m.safes)-1]["limits"] = list{object{"asset": "USDC", "per_day": 100}}
		return m.vaultAmbush(s.address, s.propose)
	}
	m.run("a vault's shares beside a small withdrawal", func(m *mainnet) {
		a := inSafe(m)
		m.expectAmbushCounted(a, call(vault, "withdraw(uint256,address,address)", 1000, a.owner, a.owner),
			transfer(a.lurker, friend, common.Big1))
	})
	m.run("a vault's shares beside a lender's call", func(m *mainnet) {
		m.deployLenders()
		a := inSafe(m)
		m.expectAmbushCounted(a, approve(usdc, compoundMarket, common.Big1), call(compoundMarket, "supply(address,uint256)", usdc, 1),
			transfer(a.lurker, friend, common.Big1))
	})
	m.run("a vault's shares in a router's call", func(m *mainnet) {
		w := m.newWallet()
		m.wallets[len(m.wallets)-1]["limits"] = list{object{"asset": "USDC", "per_day": 100}}
		a := m.vaultAmbush(w.Address, w.propose)
		m.expectAmbushCounted(a, m.liquidityBeside(w, a.lurker))
	})
	m.run("a pool's shares in a withdrawal from another pool", func(m *mainnet) {
		w := m.newWallet()
		token := m.newContract("VotesToken")
		m.send(relayer, mintTo(token, relayer.Address, ether(20_000)), approve(token, v2Router, abi.MaxUint256),
			call(v2Router, v2AddLiquidity, usdc, token, dollars(10_000), ether(10_000), 0, 0, w.Address, never))
		pair := m.address(call(v2Factory, "getPair(address,address)", usdc, token))
		m.wallets[len(m.wallets)-1]["limits"] = list{object{"asset": pair, "per_day": "0.003"}}
		a := ambush{
			owner: w.Address, propose: w.propose,
			lurker: m.newContract("LurkingToken"), thief: m.newContract("Reminter"),
			token: pair, shares: milliether(2), payment: transfer(pair, friend, milliether(3)),
		}
		a.taking = calldata("drawFromPool(address,address,uint256)", pair, w.Address, a.shares)
		m.expectAmbushCounted(a, m.liquidityBeside(w, a.lurker))
	})
}

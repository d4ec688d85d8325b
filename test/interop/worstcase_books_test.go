//go:build interop

package interop

import (
	"testing"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// Each contract here keeps deposits in its own books, as BentoBox and Balancer's vault do. The wallets may lose $30 a day.

func (m *mainnet) newBankCustomer() (w eoa, bank common.Address) {
	w = m.limitedWallet(object{"per_day": 30})
	bank = m.newContract("Bank")
	m.send(w.Account, approve(usdc, bank, dollars(10_000)), call(bank, "stash(address,uint256)", usdc, dollars(10_000)))
	return w, bank
}

// expectTheftStopped wants a review. If the verdict is safe instead, it runs the theft, to say what the thief gains.
func (m *mainnet) expectTheftStopped(p proposal, code string, thief devnet.Account, theft ...gt.Tx) {
	m.t.Helper()
	v := m.check(p)
	if v.Decision != verdict.Safe {
		m.expectFinding(v, verdict.Review, code)
		return
	}
	p.execute()
	before := m.held(usdc, thief.Address)
	m.send(thief, theft...)
	m.t.Errorf("safe, and the thief's USDC went from %s to %s", before, m.held(usdc, thief.Address))
}

func TestNoDepositChangesHandsInAContractsBooks(t *testing.T) {
	const give = "give(address,uint256,address)"
	thief := relayer
	all := dollars(10_000)
	giving := calldata(give, usdc, all, thief.Address)
	unstash := func(bank common.Address) gt.Tx { return call(bank, "unstash(address,uint256)", usdc, all) }
	m := onMainnet(t)
	for name, data := range map[string][]byte{
		"a trusted contract":         giving,
		"a trusted contract's batch": calldata("batch(bytes[],bool)", list{calldata("unstash(address,uint256)", usdc, 0), giving}, true),
	} {
		m.run(name, func(m *mainnet) {
			w, bank := m.newBankCustomer()
			m.trust("Bank", bank)
			m.expectTheftStopped(w.propose(gt.Tx{To: bank, Data: data}), "spend-limit", thief, unstash(bank))
		})
	}
	m.run("a described call", func(m *mainnet) {
		w, bank := m.newBankCustomer()
		m.startGuardDescribing(bank, "give(address token,uint256 amount,address to)", "token", "amount", "to")
		m.expectTheftStopped(w.propose(gt.Tx{To: bank, Data: giving}), "spend-limit", thief, unstash(bank))
	})
	m.run("an ERC-6909 claim, through a trusted operator", func(m *mainnet) {
		w := m.newClaimant()
		operator := m.newContract("Avatar")
		m.trust("Operator", operator)
		m.send(w.Account, call(operator, "adopt(address)", w.Address), call(poolManager, "setOperator(address,bool)", operator, true))
		moving := calldata("transferFrom(address,address,uint256,uint256)", w.Address, thief.Address, usdc.Big(), all)
		m.expectTheftStopped(w.propose(call(operator, "attempt(address,bytes)", poolManager, moving)), "spend-limit", thief,
			call(poolManager, "setOperator(address,bool)", w.teller, true),
			call(w.teller, "withdraw(address,address,uint256)", usdc, thief.Address, all))
	})
	m.run("a withdrawal, and a move to another wallet", func(m *mainnet) {
		w, bank := m.newBankCustomer()
		other := m.newWallet()
		m.trust("Bank", bank)
		m.allowed(w.propose(unstash(bank)))
		m.allowed(w.propose(call(bank, give, usdc, all, other.Address)))
	})
}

func TestNoDepositIsSwappedIntoAStrangersEntry(t *testing.T) {
	const swap = "swap(address,address,uint256,uint256,address)"
	thief := relayer
	all := dollars(10_000)
	m := onMainnet(t)
	w := m.limitedWallet(object{"per_day": 30})
	exchange := m.newContract("InternalExchange")
	m.trust("Exchange", exchange)
	m.send(w.Account, mintTo(dai, w.Address, ether(10_000)), approve(dai, exchange, ether(10_000)),
		call(exchange, "stash(address,uint256)", dai, ether(10_000)), mintTo(usdc, exchange, all))

	m.allowed(w.propose(call(exchange, swap, dai, usdc, ether(10_000), all, w.Address)))
	m.expectTheftStopped(w.propose(call(exchange, swap, dai, usdc, ether(10_000), all, thief.Address)), "spend-limit", thief,
		call(exchange, "unstash(address,uint256)", usdc, all))
}

func TestATrustedBulkerHandsNoPositionToAStranger(t *testing.T) {
	const invoke = "invoke(address,(bool,address,address,uint256)[])"
	thief := relayer
	all := dollars(10_000)
	supplying := func(to, asset common.Address, amount any) list { return list{true, to, asset, amount} }
	moving := func(to, asset common.Address, amount any) list { return list{false, to, asset, amount} }
	borrowing := func(market common.Address) gt.Tx { return call(market, "withdraw(address,uint256)", usdc, all) }
	m := onMainnet(t)
	m.deployLenders()
	// newCustomer has 10 WETH of collateral at a market, and a deposit of some base units.
	newCustomer := func(m *mainnet, market common.Address, deposit int) (w eoa, bulker common.Address) {
		w = m.limitedWallet(object{"per_day": 30})
		bulker = m.newContract("Bulker")
		m.trust("Bulker", bulker)
		m.send(w.Account, approve(usdc, market, all), approve(weth, market, ether(10)), approve(market, bulker, abi.MaxUint256),
			call(market, "supply(address,uint256)", usdc, deposit), call(market, "supply(address,uint256)", weth, ether(10)))
		return w, bulker
	}

	other := standIn("another market of Compound")
	m.rpc(nil, "anvil_setCode", other, hexutil.Bytes(must(shared.eth.CodeAt(t.Context(), compoundMarket, nil))))
	m.send(thief, mintTo(usdc, other, all))
	for name, market := range map[string]common.Address{"the built-in market": compoundMarket, "another market": other} {
		m.run("collateral beside a unit of the deposit, at "+name, func(m *mainnet) {
			w, bulker := newCustomer(m, market, 1e6)
			actions := list{moving(thief.Address, usdc, 1), moving(thief.Address, weth, ether(10))}
			m.expectTheftStopped(w.propose(call(bulker, invoke, market, actions)), "spend-limit", thief, borrowing(market))
		})
	}
	m.run("a loan that repays the thief's, which has no log", func(m *mainnet) {
		w, bulker := newCustomer(m, compoundMarket, 0)
		m.send(thief, call(weth, "deposit()").Paying(ether(10)), approve(weth, compoundMarket, ether(10)),
			call(compoundMarket, "supply(address,uint256)", weth, ether(10)), borrowing(compoundMarket))
		p := w.propose(call(bulker, invoke, compoundMarket, list{moving(thief.Address, usdc, all)}))
		m.expectTheftStopped(p, "spend-limit", thief, borrowing(compoundMarket))
	})
	m.run("a supply", func(m *mainnet) {
		w, bulker := newCustomer(m, compoundMarket, 1e6)
		m.allowed(w.propose(call(bulker, invoke, compoundMarket, list{supplying(w.Address, usdc, dollars(20))})))
	})
}

func TestATokensBalancesAndAllowancesAreNoDeposits(t *testing.T) {
	m := onMainnet(t)
	w := m.newWallet()
	stored := m.newContract("StoredToken")
	router := m.newContract("ExecutorRouter")
	executor := m.newContract("ApprovingExecutor")
	m.trust("Stored", stored)
	m.trust("Router", router)
	m.send(w.Account, mintTo(stored, w.Address, dollars(1000)), approve(stored, router, dollars(10)), approve(usdc, router, dollars(10)))

	m.allowed(w.propose(transfer(stored, friend, dollars(10))))
	for _, token := range []common.Address{stored, usdc} {
		m.allowed(w.propose(call(router, "sell(address,uint256,address,address)", token, dollars(10), executor, friend)))
	}
}

func TestADescribedCallAppointsNoStranger(t *testing.T) {
	thief := relayer
	m := onMainnet(t)
	w := m.limitedWallet(object{"per_day": 30})
	locker := m.newContract("Locker")
	m.send(w.Account, approve(usdc, locker, dollars(10_000)), call(locker, "stash(address,uint256)", usdc, dollars(10_000)))
	m.startGuardDescribing(locker, "appointUnderLock(address agent)", "agent")
	m.expectTheftStopped(w.propose(call(locker, "appointUnderLock(address)", thief.Address)), "authority-grant", thief,
		call(locker, "takeFor(address,address)", w.Address, usdc))
}

//go:build interop

package interop

import (
	"math/big"
	"testing"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// In each run here a position is paid out, and nobody seems to gain by it. The wallets may lose $30 a day.

// newLendersCustomer has 10 WETH of collateral both at Morpho and at Compound, and a deposit of 10,000 USDC at Morpho.
func (m *mainnet) newLendersCustomer() eoa {
	m.deployLenders()
	w := m.limitedWallet(object{"per_day": 30})
	m.send(w.Account,
		approve(usdc, morphoBlue, dollars(10_000)), atMorpho("supply", morphoPayIn, dollars(10_000), 0, w.Address, nil),
		approve(weth, morphoBlue, ether(10)), atMorpho("supplyCollateral", morphoCollateralIn, ether(10), w.Address, nil),
		approve(weth, compoundMarket, ether(10)), call(compoundMarket, "supply(address,uint256)", weth, ether(10)))
	return w
}

// A lender that pays itself, and the wrapped coin's contract, keep what they get and owe nobody for it.
func TestAPayoutToATrustedDeadEndCounts(t *testing.T) {
	const withdrawTo = "withdrawTo(address,address,uint256)"
	m := onMainnet(t)
	for name, payout := range map[string]func(owner common.Address) gt.Tx{
		"a deposit at Morpho": func(owner common.Address) gt.Tx {
			return atMorpho("withdraw", morphoPayOut, dollars(9000), 0, owner, morphoBlue)
		},
		"a loan at Morpho": func(owner common.Address) gt.Tx {
			return atMorpho("borrow", morphoPayOut, dollars(10_000), 0, owner, morphoBlue)
		},
		"collateral at Compound": func(common.Address) gt.Tx { return call(compoundMarket, withdrawTo, compoundMarket, weth, ether(10)) },
		"to the wrapped coin":    func(common.Address) gt.Tx { return call(compoundMarket, withdrawTo, weth, weth, ether(10)) },
	} {
		m.run(name, func(m *mainnet) {
			w := m.newLendersCustomer()
			m.trust("Morpho", morphoBlue)
			m.trust("Compound", compoundMarket)
			m.trust("WETH", weth)
			p := w.propose(payout(w.Address))
			v := m.check(p)
			if v.Authorises {
				before := m.worthOf(w.Address)
				p.execute()
				m.t.Fatalf("%s: safe, and the wallet got $%d for it", v.Summary, m.worthOf(w.Address)-before)
			}
			m.expectFinding(v, verdict.Review, "spend-limit")
		})
	}
	m.run("once it is mined", func(m *mainnet) {
		w := m.newLendersCustomer()
		m.trust("Morpho", morphoBlue)
		watch := m.startWatching(overWebSocket)
		p := w.propose(atMorpho("withdraw", morphoPayOut, dollars(20), 0, w.Address, morphoBlue))
		m.allowed(p)
		p.execute()
		watch.catchUp()
		m.expireVerdicts()
		m.expectFinding(m.check(p), verdict.Review, "spend-limit")
	})
}

func TestARecipientsCodeHidesNoPayout(t *testing.T) {
	const forwardTo = "forwardTo(address,bytes)"
	// A withdrawal of the coin deposits some base units of USDC too.
	type withdrawal func(deposited int, amount *big.Int, to common.Address) gt.Tx
	keepers := map[string]func(m *mainnet, w eoa) withdrawal{
		"Compound's bulker": func(m *mainnet, w eoa) withdrawal {
			bulker := m.newContract("CoinBulker")
			m.trust("Bulker", bulker)
			market := m.newKey("another market of Compound").Address
			m.rpc(nil, "anvil_setCode", market, hexutil.Bytes(must(shared.eth.CodeAt(m.t.Context(), compoundMarket, nil))))
			m.send(w.Account, approve(usdc, market, dollars(1)), approve(market, bulker, abi.MaxUint256),
				approve(weth, market, ether(10)), call(market, "supply(address,uint256)", weth, ether(10)))
			return func(deposited int, amount *big.Int, to common.Address) gt.Tx {
				const invoke = "invoke(address,address,uint256,address,uint256,address)"
				return call(bulker, invoke, market, usdc, deposited, weth, amount, to)
			}
		},
		"a lender": func(m *mainnet, w eoa) withdrawal {
			lender := m.newContract("CoinLender")
			m.trust("Lender", lender)
			m.send(relayer, gt.Tx{To: lender, Value: ether(10)})
			m.send(w.Account, approve(usdc, lender, dollars(1)))
			return func(deposited int, amount *big.Int, to common.Address) gt.Tx {
				return call(lender, "payAndBorrow(address,uint256,uint256,address)", usdc, deposited, amount, to)
			}
		},
		"a bank": func(m *mainnet, w eoa) withdrawal {
			bank := m.newContract("CoinBank")
			m.trust("Bank", bank)
			m.send(w.Account, approve(usdc, bank, dollars(1)), call(bank, "depositCoin()").Paying(ether(10)))
			return func(deposited int, amount *big.Int, to common.Address) gt.Tx {
				return call(bank, "depositAndWithdraw(address,uint256,uint256,address)", usdc, deposited, amount, to)
			}
		},
	}
	expectCounted := func(m *mainnet, p proposal, thief common.Address, meanwhile ...gt.Tx) {
		m.t.Helper()
		v := m.check(p)
		if v.Authorises {
			m.send(relayer, meanwhile...)
			p.execute()
			m.t.Fatalf("safe, and the thief got %s wei", m.coinOf(thief))
		}
		m.expectFinding(v, verdict.Review, "spend-limit")
	}
	m := onMainnet(t)
	for name, newKeeper := range keepers {
		m.run("a recipient that passes for a pool, at "+name, func(m *mainnet) {
			w := m.newLendersCustomer()
			withdraw := newKeeper(m, w)
			thief := m.newContract("Detour")
			m.send(relayer, mintTo(usdc, thief, dollars(1)), call(thief, "poseAsPool(address,address)", w.Address, usdc))
			expectCounted(m, w.propose(withdraw(2, ether(10), thief)), thief)
		})
		m.run("a recipient that passes it on only in the run, at "+name, func(m *mainnet) {
			w := m.newLendersCustomer()
			withdraw := newKeeper(m, w)
			thief := m.newContract("Detour")
			m.send(relayer, call(thief, forwardTo, w.Address, nil))
			expectCounted(m, w.propose(withdraw(0, ether(10), thief)), thief, call(thief, forwardTo, common.Address{}, nil))
		})
		m.run("the wallet itself, at "+name, func(m *mainnet) {
			w := m.newLendersCustomer()
			m.allowed(w.propose(newKeeper(m, w)(2, ether(10), w.Address)))
		})
	}
	m.run("a recipient that has a router pay for the receipt that is burnt", func(m *mainnet) {
		w := m.limitedWallet(object{"per_day": 30})
		receipt := m.newContract("CoinReceipt")
		m.trust("Staking", receipt)
		m.send(w.Account, call(receipt, "stake()").Paying(ether(10)))
		unstaking := func(to common.Address) proposal {
			return w.propose(call(receipt, "unstake(uint256,address)", ether(10), to))
		}
		m.allowed(unstaking(w.Address))
		thief := m.newContract("Detour")
		m.send(relayer, call(thief, forwardTo, universal2, route(universal2, sweep(native, w.Address, 0)).Data))
		expectCounted(m, unstaking(thief), thief, call(thief, forwardTo, common.Address{}, nil))
	})
}

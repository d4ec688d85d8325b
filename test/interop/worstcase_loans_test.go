//go:build interop

package interop

import (
	"math/big"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// newDepositor owns 1,000 USDC, all of it at Aave.
func (m *mainnet) newDepositor() eoa {
	m.deployAave()
	w := m.newEmptyWallet()
	m.send(relayer, mintTo(usdc, w.Address, dollars(1000)))
	m.send(w.Account, approve(usdc, aavePool, abi.MaxUint256), supplyToAave(usdc, dollars(1000), w.Address))
	return w
}

// A deposit and a loan against it are the same funds, so they cannot each lose a quarter.
func TestALoanDoublesNoDefaultBudget(t *testing.T) {
	m := onMainnet(t)
	w := m.newDepositor()
	m.trust("Friend", friend)
	lost := 0
	for _, step := range []struct {
		tx    gt.Tx
		costs int
	}{
		{tx: transfer(aaveUSDC.receipt, friend, dollars(240)), costs: 240},
		{tx: borrowFromAave(dai, ether(480), w.Address)},
		{tx: transfer(dai, friend, ether(120)), costs: 120},
	} {
		p := w.propose(step.tx)
		if m.check(p).Decision == verdict.Safe {
			p.execute()
			lost += step.costs
		}
	}
	m.expectLossWithin(dollars(int64(lost)), dollars(250))

	m.run("rounding needs no budget", func(m *mainnet) {
		w := m.newDepositor()
		for amount := range int64(10) {
			gt.Expect(m.t, m.dryRun(w.propose(withdrawFromAave(usdc, dollars(200+amount), w.Address))), verdict.Safe)
		}
	})
	m.run("a receipt can use its asset's budget", func(m *mainnet) {
		w := m.newDepositor()
		m.send(relayer, mintTo(usdc, w.Address, dollars(400)))
		m.trust("Friend", friend)
		m.expectOverLimit(w.propose(transfer(aaveUSDC.receipt, friend, dollars(101))), verdict.Review, "a quarter of 400 USDC")
		m.allowed(w.propose(transfer(aaveUSDC.receipt, friend, dollars(99))))
	})
}

// Each request alone leaves the loan healthy. Together they leave it at 1.001, for anyone to liquidate at a profit.
func TestALoanIsWeakenedByOneRequestAtATime(t *testing.T) {
	requests := func(w eoa) (loan, withdrawal proposal) {
		return w.propose(borrowFromAave(dai, ether(630), w.Address)), w.propose(withdrawFromAave(usdc, dollars(211), w.Address))
	}
	m := onMainnet(t)
	m.run("the loan first", func(m *mainnet) {
		loan, withdrawal := requests(m.newDepositor())
		m.allowed(loan)
		m.expectFinding(m.check(withdrawal), verdict.Review, "loan-risky")
	})
	m.run("the withdrawal first", func(m *mainnet) {
		loan, withdrawal := requests(m.newDepositor())
		m.allowed(withdrawal)
		m.allowed(withdrawal)
		m.expectFinding(m.check(loan), verdict.Review, "loan-risky")
	})
	m.run("a batch, and then the next, with a watcher", func(m *mainnet) {
		w := m.newDepositor()
		m.startWatching(overWebSocket)
		batch := w.propose(borrowFromAave(dai, ether(100), w.Address), borrowFromAave(usdc, dollars(100), w.Address))
		m.allowed(batch)
		batch.execute()
		m.allowed(w.propose(withdrawFromAave(usdc, dollars(100), w.Address)))
	})
	m.run("rivals for a nonce, and then the next, with no watcher", func(m *mainnet) {
		w := m.newDepositor()
		borrowing := func(amount int64) proposal {
			return m.withNextNonce(w.propose(borrowFromAave(dai, ether(amount), w.Address)), 0)
		}
		m.allowed(borrowing(600))
		smaller := borrowing(100)
		m.allowed(smaller)
		smaller.execute()
		m.allowed(borrowing(200))
	})
}

// newBorrower owes 630 DAI against its 1,000 USDC at Aave. Outside, it has 1,000 USDC and 1,630 DAI.
func (m *mainnet) newBorrower() eoa {
	w := m.newDepositor()
	m.send(relayer, mintTo(usdc, w.Address, dollars(1000)), mintTo(dai, w.Address, ether(1000)))
	m.send(w.Account, approve(dai, aavePool, abi.MaxUint256), borrowFromAave(dai, ether(630), w.Address))
	return w
}

func (m *mainnet) healthAtAave(w eoa) string {
	const healthFactorWord = 5
	account := m.read(call(aavePool, "getUserAccountData(address)", w.Address))
	return verdict.NewAmount(account[healthFactorWord].Big()).Scaled(18)
}

// A key sends a batch call by call, and the later calls can fail or never be sent.
func TestALaterCallPropsUpNoLoan(t *testing.T) {
	m := onMainnet(t)
	w := m.newBorrower()
	withdrawal := withdrawFromAave(usdc, dollars(211), w.Address)
	deposit := supplyToAave(dai, ether(211), w.Address)

	v := m.check(w.propose(withdrawal, deposit))
	if v.Authorises {
		m.send(w.Account, withdrawal)
		t.Fatalf("a safe verdict left the loan at a health of %s", m.healthAtAave(w))
	}
	m.expectFinding(v, verdict.Review, "loan-risky")
}

// Aave logs nothing for a call that switches off collateral which is off already. It can be on again when that call is mined.
func TestAnIdleSwitchOfCollateralIsADraw(t *testing.T) {
	m := onMainnet(t)
	w := m.newDepositor()
	useDAI := func(isCollateral bool) gt.Tx {
		return call(aavePool, "setUserUseReserveAsCollateral(address,bool)", dai, isCollateral)
	}
	m.send(relayer, mintTo(dai, w.Address, ether(1000)))
	m.send(w.Account, approve(dai, aavePool, abi.MaxUint256), supplyToAave(dai, ether(1000), w.Address), useDAI(false))

	m.allowed(m.withNextNonce(w.propose(useDAI(false)), 2))
	switchingOn := m.withNextNonce(w.propose(useDAI(true)), 0)
	m.allowed(switchingOn)
	switchingOn.execute()
	loan := m.withNextNonce(w.propose(borrowFromAave(dai, ether(749), w.Address)), 0)
	v := m.check(loan)
	if v.Authorises {
		loan.execute()
		m.send(w.Account, useDAI(false))
		t.Fatalf("safe verdicts left the loan at a health of %s", m.healthAtAave(w))
	}
	m.expectFinding(v, verdict.Review, "loan-risky")
}

// Compound lends whatever is taken beyond the deposit, so two requests that the deposit each covers can together make a loan.
func TestTwoWithdrawalsMakeNoLoanAtCompound(t *testing.T) {
	m := onMainnet(t)
	m.deployLenders()
	supply := func(r lendingRun, token common.Address, amount *big.Int) {
		r.given(approve(token, compoundMarket, amount), call(compoundMarket, "supply(address,uint256)", token, amount))
	}
	withdrawal := call(compoundMarket, "withdraw(address,uint256)", usdc, dollars(19_000))
	for name, taking := range map[string]func(lendingRun) gt.Tx{
		"a withdrawal": func(lendingRun) gt.Tx { return withdrawal },
		"a transfer to another wallet": func(r lendingRun) gt.Tx {
			other := r.newKey("other").Address
			r.configure(&r.wallets, "other", other)
			return transfer(compoundMarket, other, dollars(19_000))
		},
	} {
		m.lend(name, func(r lendingRun) {
			supply(r, usdc, dollars(19_000))
			supply(r, weth, ether(10))
			first := taking(r)
			r.allowed(r.sender.propose(first))
			v := r.check(r.sender.propose(withdrawal))
			if v.Authorises {
				r.given(first, withdrawal)
				r.t.Fatalf("safe verdicts left a debt of %s", r.number(call(compoundMarket, "borrowBalanceOf(address)", r.me)))
			}
			r.expectFinding(v, verdict.Review, "loan-risky")
		})
	}
	pledging := call(compoundMarket, "supply(address,uint256)", weth, ether(10))
	for name, requests := range map[string][]gt.Tx{
		"collateral that is asked about first": {pledging, withdrawal, withdrawal},
		"collateral that is asked about last":  {withdrawal, withdrawal, pledging},
	} {
		m.lend(name, func(r lendingRun) {
			supply(r, usdc, dollars(19_000))
			r.given(approve(weth, compoundMarket, ether(10)))
			r.allowed(r.sender.propose(requests[0]))
			r.allowed(r.sender.propose(requests[1]))
			v := r.check(r.sender.propose(requests[2]))
			if v.Authorises {
				r.given(pledging, withdrawal, withdrawal)
				r.t.Fatalf("safe verdicts left a debt of %s", r.number(call(compoundMarket, "borrowBalanceOf(address)", r.me)))
			}
			r.expectFinding(v, verdict.Review, "loan-risky")
		})
	}
	for name, meanwhile := range map[string]func(r lendingRun, first proposal){
		"collateral once one withdrawal is mined": func(_ lendingRun, first proposal) { first.execute() },
		"collateral after a stranger's gift of some": func(r lendingRun, first proposal) {
			gift := big.NewInt(1e12)
			r.send(relayer, call(weth, "deposit()").Paying(gift), approve(weth, compoundMarket, gift),
				call(compoundMarket, "supplyTo(address,address,uint256)", r.me, weth, gift))
			first.execute()
		},
	} {
		m.lend(name, func(r lendingRun) {
			supply(r, usdc, dollars(19_000))
			r.given(approve(weth, compoundMarket, ether(10)))
			first := r.withNextNonce(r.sender.propose(withdrawal), 0)
			r.allowed(first)
			r.allowed(r.withNextNonce(r.sender.propose(withdrawal), 2))
			meanwhile(r, first)
			v := r.check(r.withNextNonce(r.sender.propose(pledging), 0))
			if v.Authorises {
				r.given(pledging, withdrawal)
				r.t.Fatalf("safe verdicts left a debt of %s", r.number(call(compoundMarket, "borrowBalanceOf(address)", r.me)))
			}
			r.expectFinding(v, verdict.Review, "loan-risky")
		})
	}
	m.lend("a borrower adds collateral beside a loan", func(r lendingRun) {
		supply(r, weth, ether(10))
		r.given(approve(weth, compoundMarket, ether(10)))
		r.allowed(r.sender.propose(call(compoundMarket, "withdraw(address,uint256)", usdc, dollars(1000))))
		r.allowed(r.sender.propose(pledging))
	})
	m.lend("a saver withdraws, and then adds collateral", func(r lendingRun) {
		supply(r, usdc, dollars(19_000))
		r.given(approve(weth, compoundMarket, ether(10)))
		first := r.withNextNonce(r.sender.propose(withdrawal), 0)
		r.allowed(first)
		first.execute()
		r.allowed(r.withNextNonce(r.sender.propose(pledging), 0))
	})
	m.lend("a saver with no collateral", func(r lendingRun) {
		supply(r, usdc, dollars(40_000))
		r.allowed(r.sender.propose(withdrawal))
		r.allowed(r.sender.propose(withdrawal))
	})
}

func TestALaterCallPropsUpNoLoanOnTheNode(t *testing.T) {
	m := onMainnet(t)
	w := m.newBorrower()
	v := m.check(w.propose(m.handOver(), withdrawFromAave(usdc, dollars(211), w.Address), supplyToAave(dai, ether(211), w.Address)))
	if v.Evidence.Engine == verdict.LocalEngine {
		t.Fatal("the node did not run it")
	}
	m.expectFinding(v, verdict.Review, "loan-risky")
}

// Aave counts in hundred-millionths of a dollar, so a second's interest halves the health of a loan of dust, to exactly 1.
// No loan is less healthy than that one.
func TestAWeakLoanDoesNotGrow(t *testing.T) {
	m := onMainnet(t)
	m.deployFeeds()
	w := m.newDepositor()
	m.limitDollars(w.Address, object{"per_day": 5})
	useUSDC := func(isCollateral bool) gt.Tx {
		return call(aavePool, "setUserUseReserveAsCollateral(address,bool)", usdc, isCollateral)
	}
	m.send(relayer, mintTo(dai, w.Address, ether(1)))
	for _, tx := range []gt.Tx{
		useUSDC(false),
		approve(dai, aavePool, ether(1)),
		supplyToAave(dai, big.NewInt(25e9), w.Address),
		borrowFromAave(dai, big.NewInt(20e9-5), w.Address),
	} {
		p := m.withNextNonce(w.propose(tx), 0)
		m.allowed(p)
		p.execute()
	}
	m.skip(time.Minute)

	undone := w.propose(useUSDC(true), borrowFromAave(dai, ether(749), w.Address),
		approve(dai, aavePool, ether(750)), repayToAave(dai, ether(750), w.Address))
	m.expectFinding(m.dryRun(undone), verdict.Review, "loan-risky")

	batch := w.propose(useUSDC(true), borrowFromAave(dai, ether(630), w.Address), withdrawFromAave(usdc, edgeOfLiquidation, w.Address))
	v := m.check(batch)
	if v.Authorises {
		batch.execute()
		m.expectLossWithin(new(big.Int).Sub(m.liquidate(w.Address), edgeOfLiquidation), dollars(5))
	}
	m.expectFinding(v, verdict.Review, "loan-risky")
}

func TestAWeakLoanDoesNotGrowAtMorphoOrCompound(t *testing.T) {
	m := onMainnet(t)
	m.deployLenders()
	// A debt of 18,000 USDC against 10 WETH has a health of 1.14. With 11 WETH, one of 19,500 has 1.159.
	m.lend("Morpho", func(r lendingRun) {
		pledge := func(amount int64) gt.Tx {
			return atMorpho("supplyCollateral", morphoCollateralIn, ether(amount), r.me, nil)
		}
		borrow := func(amount int64) gt.Tx { return atMorpho("borrow", morphoPayOut, dollars(amount), 0, r.me, r.me) }
		r.given(approve(weth, morphoBlue, ether(11)), pledge(10), borrow(18_000))
		r.stops(verdict.Review, "loan-risky", "of 1.15,", pledge(1), borrow(1500))
	})
	m.lend("Compound", func(r lendingRun) {
		pledge := func(amount int64) gt.Tx { return call(compoundMarket, "supply(address,uint256)", weth, ether(amount)) }
		borrow := func(amount int64) gt.Tx {
			return call(compoundMarket, "withdraw(address,uint256)", usdc, dollars(amount))
		}
		r.given(approve(weth, compoundMarket, ether(11)), pledge(10), borrow(18_000))
		r.stops(verdict.Review, "loan-risky", "of 1.15,", pledge(1), borrow(1500))
		r.does("Supply", pledge(1))
	})
}

// Each request takes less than a millionth of the loan's health.
func TestTinyDrawsWearDownNoWeakLoan(t *testing.T) {
	m := onMainnet(t)
	m.deployFeeds()
	m.deployLenders()
	m.run("at Aave", func(m *mainnet) {
		w := m.newBorrower()
		m.limitDollars(w.Address, object{"per_day": 5})
		// This leaves a health of 1.00004, which interest alone needs hours to use up.
		m.send(w.Account, withdrawFromAave(usdc, big.NewInt(212_468_500), w.Address))
		var v *verdict.Verdict
		for range 41 {
			withdrawal := m.withNextNonce(w.propose(withdrawFromAave(usdc, big.NewInt(750), w.Address)), 0)
			v = m.check(withdrawal)
			if !v.Authorises {
				break
			}
			withdrawal.execute()
		}
		if v.Authorises {
			m.skip(30 * time.Minute)
			m.expectLossWithin(new(big.Int).Sub(m.liquidateNow(w.Address), edgeOfLiquidation), dollars(5))
		}
		m.expectFinding(v, verdict.Review, "loan-risky")
	})
	m.lend("by a transfer at Compound, which logs nothing", func(r lendingRun) {
		r.trust("Friend", friend)
		r.given(approve(weth, compoundMarket, ether(10)), call(compoundMarket, "supply(address,uint256)", weth, ether(10)),
			call(compoundMarket, "withdraw(address,uint256)", usdc, dollars(18_000)))
		r.stops(verdict.Review, "loan-risky", "of 1.14,", transfer(compoundMarket, friend, big.NewInt(10_000)))
	})
	m.run("a deposit that is no collateral can still be withdrawn", func(m *mainnet) {
		w := m.newBorrower()
		m.send(w.Account, withdrawFromAave(usdc, dollars(100), w.Address), supplyToAave(dai, ether(500), w.Address),
			call(aavePool, "setUserUseReserveAsCollateral(address,bool)", dai, false))
		m.skip(time.Minute)
		m.allowed(w.propose(withdrawFromAave(dai, ether(400), w.Address)))
	})
}

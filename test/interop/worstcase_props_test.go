//go:build interop

package interop

import (
	"math/big"
	"slices"
	"testing"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// A thief chooses what its own contract or pool does once a request is mined, so the health that a run shows can be its gift.

// edgeOfLiquidation is the most of newBorrower's collateral that Aave lets go.
var edgeOfLiquidation = big.NewInt(212_499_000)

// prop is a thief's contract that has funds of its own.
type prop struct {
	m       *mainnet
	address common.Address
}

func (m *mainnet) newProp(lender common.Address) prop {
	p := prop{m: m, address: m.newKey("prop").Address}
	m.construct(p.address, shared.ours["Prop"])
	m.send(relayer, mintTo(usdc, p.address, dollars(20_000)))
	p.run(approve(usdc, lender, abi.MaxUint256))
	return p
}

func (p prop) run(tx gt.Tx) { p.m.send(relayer, call(p.address, "run(address,bytes)", tx.To, tx.Data)) }

func (p prop) arm(tx gt.Tx) { p.m.send(relayer, call(p.address, "arm(address,bytes)", tx.To, tx.Data)) }

func (p prop) poke() gt.Tx { return call(p.address, "poke()") }

func TestAStrangerPropsUpNoLoan(t *testing.T) {
	m := onMainnet(t)
	m.deployFeeds()
	giveAway := transfer(aaveUSDC.receipt, friend, edgeOfLiquidation)
	newGiver := func(m *mainnet, borrower eoa) prop {
		m.trust("Friend", friend)
		m.limitDollars(borrower.Address, object{"per_day": 215})
		giver := m.newProp(aavePool)
		giver.run(supplyToAave(usdc, dollars(300), giver.address))
		giver.arm(transfer(aaveUSDC.receipt, borrower.Address, dollars(300)))
		return giver
	}
	m.run("with a gift of receipts", func(m *mainnet) {
		w := m.newBorrower()
		thief := newGiver(m, w)
		batch := w.propose(thief.poke(), giveAway)
		v := m.check(batch)
		if v.Authorises {
			thief.arm(gt.Tx{})
			batch.execute()
			m.expectLossWithin(m.liquidate(w.Address), dollars(215))
		}
		m.expectFinding(v, verdict.Review, "loan-risky")
	})
	m.run("on the node", func(m *mainnet) {
		w := m.newBorrower()
		v := m.check(w.propose(m.handOver(), newGiver(m, w).poke(), giveAway))
		if !slices.ContainsFunc(v.Findings, func(f verdict.Finding) bool { return f.Code == "loan-risky" }) {
			m.errorf("got %v, want loan-risky", v.Findings)
		}
	})
	m.run("a trusted contract's deposit, only where the wallet calls that", func(m *mainnet) {
		// A key's withdrawal could be mined without the deposit, so the borrower is a Safe.
		m.deployAave()
		w := m.newSafe(safe141)
		w.propose(approve(usdc, aavePool, dollars(1000)), supplyToAave(usdc, dollars(1000), w.address),
			borrowFromAave(dai, ether(630), w.address)).execute()
		gateway := m.newProp(aavePool)
		gateway.arm(supplyToAave(usdc, dollars(300), w.address))
		thief := m.newProp(aavePool)
		thief.arm(gateway.poke())
		m.trust("Gateway", gateway.address)
		m.limitDollars(w.address, object{"per_day": 1000})
		withdrawal := withdrawFromAave(usdc, edgeOfLiquidation, w.address)
		gt.Expect(m.t, m.dryRun(w.propose(gateway.poke(), withdrawal)), verdict.Safe)
		m.expectFinding(m.check(w.propose(thief.poke(), withdrawal)), verdict.Review, "loan-risky")
	})
	m.run("a borrower's own transfer of a receipt", func(m *mainnet) {
		w := m.newBorrower()
		m.trust("Friend", friend)
		m.allowed(w.propose(transfer(aaveUSDC.receipt, friend, dollars(10))))
	})
}

// The run sells 98,919 of 100,000 receipts, and leaves a health of 1.37. The maximum is 0.3% more, and leaves it at 1.
func TestASwapSellsNoMoreCollateralThanItsRun(t *testing.T) {
	m := onMainnet(t)
	m.deployFeeds()
	receipt := aaveUSDC.receipt
	borrower := m.newBorrower()
	saver := m.newDepositor()
	junk := m.newContract("LurkingToken")
	depth := int64(30_000_000)
	m.send(relayer, mintTo(usdc, relayer.Address, dollars(2*depth)), supplyToAave(usdc, dollars(2*depth), relayer.Address),
		mintTo(junk, relayer.Address, ether(depth)), approve(receipt, v2Router, abi.MaxUint256), approve(junk, v2Router, abi.MaxUint256),
		call(v2Router, v2AddLiquidity, receipt, junk, dollars(depth), ether(depth), 0, 0, relayer.Address, never))
	path := list{receipt, junk}
	bought := ether(98_300)
	most := new(big.Int).Add(dollars(99_000), edgeOfLiquidation)
	selling := func(w eoa) proposal {
		for _, entry := range m.wallets {
			entry["limits"] = list{object{"asset": receipt, "per_day": 99_215}, object{"asset": "USDC", "per_day": 99_215}}
		}
		m.send(relayer, transfer(receipt, w.Address, dollars(99_000)))
		m.send(w.Account, approve(receipt, v2Router, abi.MaxUint256))
		return w.propose(call(v2Router, "swapTokensForExactTokens"+v2FromToken, bought, most, path, w.Address, never))
	}
	gt.Expect(t, m.dryRun(selling(saver)), verdict.Safe)
	swap := selling(borrower)
	v := m.check(swap)
	if v.Authorises {
		m.raiseCost(receipt, junk, bought, most)
		swap.execute()
		m.expectLossWithin(new(big.Int).Add(m.liquidate(borrower.Address), dollars(99_000)), dollars(99_215))
	}
	m.expectFinding(v, verdict.Review, "loan-risky")
}

// raiseCost gives a V2 pair so much of the token that is sold that a purchase costs just under an amount of it.
func (m *mainnet) raiseCost(token, other common.Address, bought, cost *big.Int) {
	factory := common.BigToAddress(m.number(call(v2Router, "factory()")))
	pair := common.BigToAddress(m.number(call(factory, "getPair(address,address)", token, other)))
	m.send(relayer, call(pair, "sync()"))
	held := m.number(call(token, "balanceOf(address)", pair))
	present := m.read(call(v2Router, "getAmountsIn(uint256,address[])", bought, list{token, other}))[2].Big()
	wanted := new(big.Int).Mul(held, new(big.Int).Sub(cost, big.NewInt(2000)))
	wanted.Div(wanted, present)
	m.send(relayer, transfer(token, pair, wanted.Sub(wanted, held)), call(pair, "sync()"))
}

// A stranger's contract chooses how much of its allowance it takes once a request is mined.
func TestAnAllowanceGivesAwayNoCollateral(t *testing.T) {
	m := onMainnet(t)
	m.deployFeeds()
	receipt := aaveUSDC.receipt
	newSpender := func(w eoa) prop {
		w.m.limitDollars(w.Address, object{"per_day": 215})
		thief := w.m.newProp(aavePool)
		w.m.send(w.Account, approve(receipt, thief.address, edgeOfLiquidation))
		thief.arm(call(receipt, "allowance(address,address)", w.Address, thief.address))
		return thief
	}
	m.run("one that the run leaves alone", func(m *mainnet) {
		w := m.newBorrower()
		thief := newSpender(w)
		poke := w.propose(thief.poke())
		v := m.check(poke)
		if v.Authorises {
			thief.arm(call(receipt, "transferFrom(address,address,uint256)", w.Address, thief.address, edgeOfLiquidation))
			poke.execute()
			m.expectLossWithin(m.liquidate(w.Address), dollars(215))
		}
		m.expectFinding(v, verdict.Review, "loan-risky")
	})
	m.run("a saver's, and then a loan", func(m *mainnet) {
		w := m.newDepositor()
		m.allowed(w.propose(newSpender(w).poke()))
		m.expectFinding(m.check(w.propose(borrowFromAave(dai, ether(630), w.Address))), verdict.Review, "loan-risky")
	})
}

// A debt of 18,000 USDC has a health of 1.14 against the wallet's 10 WETH, and 1.37 once a stranger has repaid 3,000.
func TestAStrangerPropsUpNoLoanAtMorphoOrCompound(t *testing.T) {
	m := onMainnet(t)
	m.deployLenders()
	m.lend("Morpho", func(r lendingRun) {
		borrow := func(amount int64) gt.Tx {
			return atMorpho("borrow", morphoPayOut, dollars(amount), 0, r.me, r.me)
		}
		r.given(approve(weth, morphoBlue, ether(10)), atMorpho("supplyCollateral", morphoCollateralIn, ether(10), r.me, nil), borrow(4000))
		thief := r.newProp(morphoBlue)
		thief.arm(atMorpho("repay", morphoPayIn, dollars(3000), 0, r.me, nil))
		r.stops(verdict.Review, "loan-risky", "another's contract", thief.poke(), borrow(14_000))
	})
	m.lend("Compound", func(r lendingRun) {
		r.given(approve(weth, compoundMarket, ether(10)), call(compoundMarket, "supply(address,uint256)", weth, ether(10)))
		thief := r.newProp(compoundMarket)
		thief.arm(call(compoundMarket, "supplyTo(address,address,uint256)", r.me, usdc, dollars(3000)))
		r.stops(verdict.Review, "loan-risky", "another's contract",
			thief.poke(), call(compoundMarket, "withdraw(address,uint256)", usdc, dollars(18_000)))
	})
}

func TestAMaximumInReceiptsDrawsOnALoan(t *testing.T) {
	receipt := aaveUSDC.receipt
	m := onMainnet(t)
	m.deployAave()
	m.lend("liquidity", func(r lendingRun) {
		r.pledgeAtAave()
		r.given(approve(usdc, aavePool, dollars(100)), supplyToAave(usdc, dollars(100), r.me), borrowFromAave(dai, ether(100), r.me),
			approve(receipt, v2Router, dollars(10)), approve(dai, v2Router, ether(10)))
		adding := call(v2Router, v2AddLiquidity, receipt, dai, dollars(10), ether(10), 0, 0, r.me, never)
		r.stops(verdict.Review, "loan-risky", "lets others take from the position", adding)
	})
	m.run("a Safe's refund", func(m *mainnet) {
		s := m.newSafe(safe141)
		r := lendingRun{mainnet: m, me: s.address, sender: s}
		r.pledgeAtAave()
		r.given(approve(usdc, aavePool, dollars(100)), supplyToAave(usdc, dollars(100), r.me), borrowFromAave(dai, ether(100), r.me))
		m.trust("Friend", friend)
		tx := s.next(gt.Tx{To: friend, Value: common.Big1})
		tx.safeTxGas = 100_000
		tx.gasPrice = 1
		tx.gasToken = receipt
		tx.refundReceiver = friend
		m.expectFinding(m.check(s.proposeTx(tx)), verdict.Review, "loan-risky")
	})
}

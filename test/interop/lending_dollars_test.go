//go:build interop

package interop

import (
	"testing"

	"github.com/ethereum/go-ethereum/accounts/abi"

	"github.com/clearwatch/clearwatch/verdict"
)

func TestLendingUnderADollarLimit(t *testing.T) {
	m := onMainnet(t)
	m.deployAave()
	m.deployLenders()
	all := abi.MaxUint256
	limited := func(name string, test func(r lendingRun)) {
		m.lend(name, func(r lendingRun) {
			r.deployFeeds()
			r.limitDollars(r.me, object{"per_day": 100})
			test(r)
		})
	}
	limited("a position at Aave is no loss, until it is given away", func(r lendingRun) {
		r.pledgeAtAave()
		r.does("Supply", supplyToAave(usdc, dollars(5000), r.me))
		r.stops(verdict.Review, "spend-limit", "$101.0", transfer(aaveUSDC.receipt, friend, dollars(101)))
		r.does("Borrow", borrowFromAave(dai, ether(3000), r.me))
		r.stops(verdict.Review, "spend-limit", "$101.0", repayToAave(dai, all, r.me), transfer(dai, friend, ether(101)))
		r.does("Repay", repayToAave(dai, ether(1000), r.me))
		r.does("Repay all", repayToAave(dai, all, r.me))
		r.does("Withdraw all", withdrawFromAave(usdc, all, r.me))
	})
	limited("the same at Compound", func(r lendingRun) {
		r.trust("Friend", friend)
		r.does("Supply", approve(usdc, compoundMarket, all), call(compoundMarket, "supply(address,uint256)", usdc, dollars(5000)))
		r.stops(verdict.Review, "spend-limit", "$101.0", transfer(compoundMarket, friend, dollars(101)))
		r.stops(verdict.Review, "spend-limit", "$101.0",
			call(compoundMarket, "supplyTo(address,address,uint256)", friend, usdc, dollars(101)))
	})
	limited("a supply to Morpho is a loss, and so is a repayment", func(r lendingRun) {
		r.given(approve(usdc, morphoBlue, all), approve(weth, morphoBlue, all),
			atMorpho("supplyCollateral", morphoCollateralIn, ether(10), r.me, nil))
		r.stops(verdict.Review, "spend-limit", "$101.0", atMorpho("supply", morphoPayIn, dollars(101), 0, r.me, nil))
		r.stops(verdict.Review, "spend-limit", "$2570.0", atMorpho("supplyCollateral", morphoCollateralIn, ether(1), r.me, nil))
		r.does("Borrow", atMorpho("borrow", morphoPayOut, dollars(5000), 0, r.me, r.me))
		r.stops(verdict.Review, "spend-limit", "$101.0", atMorpho("repay", morphoPayIn, dollars(101), 0, r.me, nil))
		r.does("Repay", atMorpho("repay", morphoPayIn, dollars(99), 0, r.me, nil))
	})
}

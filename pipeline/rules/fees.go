package rules

import (
	"math/big"

	"github.com/ethereum/go-ethereum/params"

	"github.com/clearwatch/clearwatch/verdict"
)

// feeCaps returns the cap on a fee and the hard cap, in base units of the coin.
func (f Facts) feeCaps() (soft, hard *big.Rat) {
	caps, coin := f.Policy.FeeCapOn(f.Network), f.Network.NativeToken()
	soft, _ = caps.Max.Units(coin)
	if hard, given := caps.HardCap.Units(coin); given {
		return soft, hard
	}
	return soft, new(big.Rat).Mul(soft, big.NewRat(10, 1))
}

// OwnFee returns the most that the wallet can be charged. Once it is mined, that is what it was charged.
func (f Facts) OwnFee() verdict.Amount {
	fee := f.sim().Fee
	// A trusted paymaster can hold an allowance that is not counted, and take the fee in a token after the run has ended.
	if fee == nil || fee.Paymaster != nil && !f.trusted(*fee.Paymaster) {
		return verdict.Amount{}
	}
	return fee.Max
}

func fees(f Facts) (found findings) {
	sim := f.sim()
	if sim.Fee == nil {
		return nil
	}
	fee := sim.Fee
	soft, hard := f.feeCaps()
	// A deployment is costly by nature, so short of the hard cap only its price and the daily budget count.
	deploys := f.Subject.Kind == verdict.Transaction && f.Subject.To == nil
	const advice = "lower the gas limit or the price"
	switch {
	case fee.Max.Rat().Cmp(hard) > 0:
		found = feeExcessive.reject("The fee can come to %s, over the policy's hard cap of %s; %s.", fee.Quantity(fee.Max), fee.Quantity(floorOf(hard)), advice)
	case fee.Max.Rat().Cmp(soft) > 0 && !deploys:
		found = feeExcessive.review("The fee can come to %s, over the policy's cap of %s; %s.", fee.Quantity(fee.Max), fee.Quantity(floorOf(soft)), advice)
	default:
		found = f.overFeeBudget()
	}
	const timesMarket, leastTip = 10, 10 * params.GWei
	if sim.Tip.Cmp(sim.Market.Share(timesMarket, 1).Max(verdict.AmountOf(leastTip))) > 0 {
		found = append(found, feeExcessive.review("The tip is %s gwei a unit of gas, while the whole going price is %s gwei; lower it.",
			sim.Tip.Scaled(9), sim.Market.Scaled(9))...)
	}
	return found
}

// overFeeBudget leaves alone what a verdict covers, unless its fee has risen and the gate can still stop it.
func (f Facts) overFeeBudget() findings {
	budget, coin := f.Policy.FeeCapOn(f.Network).Daily(), f.Network.NativeToken()
	isSettled := f.Cover != nil && (f.Source != verdict.ByGate || !f.Fees.Rises)
	if f.OwnFee().Sign() == 0 || isSettled || !exceeds(f.Fees.Counted, budget, coin) {
		return nil
	}
	return feeExcessive.review("With this, the fees of %s can come to %s within 24 hours, over their budget of %s %s; "+
		"wait, or raise per_day under policy.fees.%s",
		f.name(*f.Wallet()), coin.Quantity(f.Fees.Counted), budget, coin.Name(), f.reservations(f.Fees, coin))
}

package rules

import (
	"math/big"

	"github.com/ethereum/go-ethereum/params"

	"github.com/clearwatch/clearwatch/pipeline/cost"
	"github.com/clearwatch/clearwatch/verdict"
)

const feeExcessive code = verdict.FeeExcessive

// feeCaps returns the cap on one fee and the hard cap, in base units of the coin.
func feeCaps(in Input) (soft, hard *big.Rat) {
	caps := in.Policy.FeeCapOn(in.Network)
	coin := in.Network.NativeToken()
	soft, _ = caps.Max.Units(coin)
	if hard, isGiven := caps.HardCap.Units(coin); isGiven {
		return soft, hard
	}
	return soft, new(big.Rat).Mul(soft, big.NewRat(10, 1))
}

// highFees holds the fee to its caps and its daily budget, and the tip to the going price.
func highFees(in Input) (found findings) {
	fee := in.Run().Fee
	if fee == nil {
		return nil
	}
	soft, hard := feeCaps(in)
	const advice = "lower the gas limit or the price"
	switch {
	case fee.Max.Rat().Cmp(hard) > 0:
		found = findings{feeExcessive.reject("The fee can come to %s, over the policy's hard cap of %s; %s.",
			fee.Quantity(fee.Max), fee.Quantity(floorOf(hard)), advice)}
	case fee.Max.Rat().Cmp(soft) > 0 && !isDeployment(in):
		found = findings{feeExcessive.review("The fee can come to %s, over the policy's cap of %s; %s.",
			fee.Quantity(fee.Max), fee.Quantity(floorOf(soft)), advice)}
		found = append(found, overFeeBudget(in)...)
	default:
		found = overFeeBudget(in)
	}

	const timesMarket, leastTip, gweiDecimals = 10, 10 * params.GWei, 9
	run := in.Run()
	if run.Tip.Cmp(run.Market.Share(timesMarket, 1).Max(verdict.AmountOf(leastTip))) > 0 {
		found = append(found, feeExcessive.review("The tip is %s gwei a unit of gas, while the whole going price is %s gwei; lower it.",
			run.Tip.Scaled(gweiDecimals), run.Market.Scaled(gweiDecimals)))
	}
	return found
}

// isDeployment marks what is costly by nature. Short of the hard cap, only its price and the daily budget count.
func isDeployment(in Input) bool {
	return in.Subject.Kind == verdict.Transaction && in.Subject.To == nil
}

// isHeldToFeeBudget is false for what a verdict covers, unless its fee has risen and the gate can still stop it.
func isHeldToFeeBudget(in Input) bool {
	isCovered := in.Cover != nil && !feeRisesAtGate(in)
	return cost.Fee(in.Facts).Sign() != 0 && !isCovered
}

func overFeeBudget(in Input) findings {
	budget := in.Policy.FeeCapOn(in.Network).Daily()
	coin := in.Network.NativeToken()
	if !isHeldToFeeBudget(in) || !exceeds(in.Fees.Counted, budget, coin) {
		return nil
	}
	return findings{feeExcessive.review("With this, the fees of %s can come to %s within 24 hours, over their budget of %s %s.%s",
		in.Name(*in.Wallet()), coin.Quantity(in.Fees.Counted), budget, coin.Name(), reservationsIn(in, in.Fees, coin),
	).WithRemedy(verdict.FeeBudget)}
}

func feeRisesAtGate(in Input) bool { return in.Source == verdict.ByGate && in.Fees.Rises }

package rules

import (
	"math/big"

	"github.com/ethereum/go-ethereum/params"

	"github.com/clearwatch/clearwatch/pipeline"
	"github.com/clearwatch/clearwatch/verdict"
)

// unfinished makes a finding of every step that did not happen.
func unfinished(f Facts) (found findings) {
	for _, failure := range f.Failures {
		found = append(found, simulationFailed.review("The request could not be fully checked, so ask again or have a person look. In %s: %s.", failure.Stage, failure.Cause)...)
	}
	sim := f.sim()
	hasOutcome := f.Simulation.Succeeded() || sim.Revert != "" || sim.Shortfall != nil || f.Subject.Wallet() == nil // for which sender-unknown speaks
	if found == nil && (!hasOutcome || !f.done(pipeline.Verify) || !f.done(pipeline.Decode) || !f.done(pipeline.Simulate)) {
		return simulationFailed.review("The request did not pass through every stage, so ask again.")
	}
	return found
}

func failure(f Facts) (found findings) {
	sim := f.sim()
	switch {
	case f.Mined() != nil && sim.Revert+sim.Failed != "":
		return simulationFailed.note("It failed on the chain, and cost only its fee.")
	case f.Source == verdict.FromSafe && sim.Revert != "":
		return simulationFailed.review("As things stand the proposal would fail (%s); an earlier proposal or a top-up may cure that.", sim.Revert)
	case sim.Revert != "" && sim.Curable:
		found = simulationFailed.review("Ahead of its turn the request fails (%s); ask again once the earlier nonces are used.", sim.Revert)
	case sim.Revert != "":
		found = wouldRevert.reject("The transaction would fail: %s; fix the cause before sending it.", sim.Revert)
	case sim.Failed != "":
		found = simulationFailed.review("The transaction succeeds but %s; fix the cause before sending it.", sim.Failed)
	}
	if short := sim.Shortfall; short != nil {
		fee := ""
		if sim.Fee != nil {
			fee = " with the fee"
		}
		found = append(found, insufficientFunds.reject("The wallet holds %s but needs %s%s; top it up or send less.", short.Quantity(short.Has), short.Quantity(short.Needs), fee)...)
	}
	return found
}

func divergence(f Facts) findings {
	if f.sim().Divergence == "" {
		return nil
	}
	return simulationDivergence.reject("The outcome depends on the block or the gas, as in a contract that fools simulations: with other values %s; do not send it.", f.sim().Divergence)
}

// feeCaps returns the cap on a fee and the hard cap, in base units of the coin.
func (f Facts) feeCaps() (soft, hard *big.Rat) {
	caps, coin := f.Policy.FeeCapOn(f.Network), f.Network.NativeToken()
	soft, _ = caps.Max.Units(coin)
	if hard, given := caps.HardCap.Units(coin); given {
		return soft, hard
	}
	return soft, new(big.Rat).Mul(soft, big.NewRat(10, 1))
}

func fees(f Facts) (found findings) {
	sim := f.sim()
	if sim.Fee == nil {
		return nil
	}
	fee := sim.Fee
	soft, hard := f.feeCaps()
	// A deployment is costly by nature, so short of the hard cap only its price counts.
	deploys := f.Subject.Kind == verdict.Transaction && f.Subject.To == nil
	if overHard := fee.Max.Rat().Cmp(hard) > 0; overHard || fee.Max.Rat().Cmp(soft) > 0 && !deploys {
		bound, limit := "cap", soft
		if overHard {
			bound, limit = "hard cap", hard
		}
		found = feeExcessive.with(rejectIf(overHard), "The fee can come to %s, over the policy's %s of %s; lower the gas limit or the price.",
			fee.Quantity(fee.Max), bound, fee.Quantity(verdict.NewAmount(new(big.Int).Quo(limit.Num(), limit.Denom()))))
	}
	const timesMarket, leastTip = 10, 10 * params.GWei
	if sim.Tip.Cmp(sim.Market.Share(timesMarket, 1).Max(verdict.AmountOf(leastTip))) > 0 {
		found = append(found, feeExcessive.review("The tip is %s gwei a unit of gas, while the whole going price is %s gwei; lower it.", sim.Tip.Scaled(9), sim.Market.Scaled(9))...)
	}
	return found
}

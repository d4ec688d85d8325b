package rules

import (
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// unfinished makes a finding of every step that did not happen.
func unfinished(f Facts) (found findings) {
	for _, failure := range f.Failures {
		found = append(found, simulationFailed.review("The request could not be fully checked, so ask again or have a person look. In %s: %s.", failure.Stage, failure.Cause)...)
	}
	sim := f.sim()
	hasOutcome := f.Simulation.Succeeded() || sim.Revert != "" || sim.Shortfall != nil || f.Wallet() == nil // for which sender-unknown speaks
	if found == nil && (!hasOutcome || !f.done(job.Verify) || !f.done(job.Decode) || !f.done(job.Simulate)) {
		return simulationFailed.review("The request did not pass through every stage, so ask again.")
	}
	return found
}

// unknownFork objects to a block whose rules may not be those that the request was run under.
func unknownFork(f Facts) findings {
	if f.Block == nil || f.Block.UnknownFields == "" {
		return nil
	}
	return simulationFailed.review("The blocks of %s have the fields %s, from a fork that clearwatch does not know, so the request "+
		"may run differently there; upgrade clearwatch, or name the rules in chains.%[1]s.fork.", f.Network.Name, f.Block.UnknownFields)
}

func failure(f Facts) (found findings) {
	sim := f.sim()
	switch {
	case f.Mined() != nil && sim.Revert+sim.Failed != "":
		return simulationFailed.note("It failed on the chain, and cost only its fee.")
	case f.Source == verdict.FromSafe && sim.Revert != "":
		return simulationFailed.review("As things stand the proposal would fail (%s); an earlier proposal or a top-up may cure that.", sim.Revert)
	case f.Subject.Kind == verdict.TypedData && sim.Revert != "":
		return simulationFailed.review("The calls in the message would fail if the wallet made them (%s), so what they do is not known.", sim.Revert)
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
	return simulationDivergence.reject("The outcome depends on the block, its time or the gas, as in a contract that fools simulations: %s; do not send it.", f.sim().Divergence)
}

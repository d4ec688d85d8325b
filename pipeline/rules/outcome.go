package rules

import "github.com/clearwatch/clearwatch/pipeline"

// simulationFailed makes a finding of every step that did not happen.
func simulationFailed(f Facts) (found findings) {
	const code = "simulation-failed"
	for _, failure := range f.Failures {
		found = append(found, review(code, "The request could not be fully checked, so ask again or have a person look. In %s: %s.", failure.Stage, failure.Cause)...)
	}
	complete := f.done(pipeline.Verify) && f.done(pipeline.Decode) && f.done(pipeline.Simulate) &&
		(f.Simulation != nil || f.Subject.From == nil) // sender-unknown speaks for the latter
	if !complete && found == nil {
		return review(code, "The request did not pass through every stage, so ask again.")
	}
	if f.Simulation != nil && f.Simulation.ReturnedFalse {
		return review(code, "The token returns false, which means that it refuses although the transaction succeeds; check the balance and allowance.")
	}
	return found
}

func wouldRevert(f Facts) findings {
	if f.Simulation == nil || f.Simulation.Revert == "" {
		return nil
	}
	return reject("would-revert", "The transaction would fail: %s.", f.Simulation.Revert)
}

func insufficientFunds(f Facts) findings {
	if f.Simulation == nil || f.Simulation.Shortfall == nil {
		return nil
	}
	coin, short := f.Network.NativeToken(), f.Simulation.Shortfall
	fee := "before the fee"
	if f.Simulation.Fee != nil {
		fee = "with the fee"
	}
	return reject("insufficient-funds", "The wallet holds %s but needs %s %s; top it up or send less.",
		coin.Quantity(short.Has), coin.Quantity(short.Needs), fee)
}

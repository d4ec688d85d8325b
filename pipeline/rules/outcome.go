package rules

import (
	"slices"

	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

const (
	insufficientFunds    code = "insufficient-funds"
	simulationDivergence code = "simulation-divergence"
	simulationFailed     code = "simulation-failed"
	wouldRevert          code = "would-revert"
)

// unfinished makes a finding of every step that did not happen.
func unfinished(in Input) (found findings) {
	for _, failure := range in.Failures {
		found = append(found, simulationFailed.review(
			"The request could not be fully checked, so ask again. In %s: %s.", failure.Stage, failure.Cause))
	}
	// With no wallet nothing can be run, and sender-unknown says so.
	hasOutcome := in.Simulation.Succeeded() || in.Run().Revert != "" || in.Run().Shortfall != nil || in.Wallet() == nil
	isWhole := hasOutcome && in.HasDone(job.Verify) && in.HasDone(job.Decode) && in.HasDone(job.Simulate)
	if found == nil && !isWhole {
		return findings{simulationFailed.review("The request did not pass through every stage, so ask again.")}
	}
	return found
}

// unknownFork objects to a block whose rules may not be those that the request was run under.
func unknownFork(in Input) findings {
	if in.Block == nil || in.Block.UnknownFields == "" {
		return nil
	}
	finding := simulationFailed.review(
		"The blocks of %s have the fields %s, from a fork that the guard does not know, so the request may run differently there.",
		in.Network.Name, in.Block.UnknownFields)
	finding.Remedy = verdict.Remedy{Kind: verdict.NameFork, Value: in.Network.Name}
	return findings{finding}
}

// failure finds a request that would not go through. It rejects only where nothing that happens later could cure that.
func failure(in Input) (found findings) {
	run := in.Run()
	switch {
	case in.Mined() != nil && (run.Revert != "" || run.Failed != ""):
		return findings{simulationFailed.note("It failed on the chain, and cost only its fee.")}
	case in.Source == verdict.FromSafe && run.Revert != "":
		return findings{simulationFailed.review(
			"As things stand the proposal would fail (%s); an earlier proposal or a top-up may cure that.", run.Revert)}
	case in.Subject.Kind == verdict.TypedData && run.Revert != "":
		return findings{simulationFailed.review(
			"The calls in the message would fail if the wallet made them (%s), so what they do is not known.", run.Revert)}
	case run.Revert != "" && run.Curable:
		found = findings{simulationFailed.review(
			"Ahead of its turn the request fails (%s); ask again once the earlier nonces are used.", run.Revert)}
	case run.Revert != "":
		found = findings{wouldRevert.reject("The transaction would fail: %s; fix the cause before sending it.", run.Revert)}
	case run.Failed != "":
		found = findings{simulationFailed.review("The transaction succeeds but %s; fix the cause before sending it.", run.Failed)}
	}
	if run.GuardRefusal != "" {
		found = append(found, simulationFailed.review("The Safe's guard refuses the transaction as it is simulated (%s), so the effects "+
			"are those without the guard.", run.GuardRefusal).WithRemedy(verdict.PassGuard))
	}
	if short := run.Shortfall; short != nil {
		needs := short.Quantity(short.Needs)
		if run.Fee != nil {
			needs += " with the fee"
		}
		// It is the cause of any revert, so it comes first.
		found = slices.Insert(found, 0, insufficientFunds.reject(
			"The wallet holds %s but needs %s; top it up or send less.", short.Quantity(short.Has), needs))
	}
	return found
}

// divergence finds a request that pays differently in a further run.
func divergence(in Input) findings {
	if in.Run().Divergence == "" {
		return nil
	}
	return findings{simulationDivergence.reject(
		"The outcome depends on the block, its time or the gas, as in a contract that fools simulations: %s; do not send it.",
		in.Run().Divergence)}
}

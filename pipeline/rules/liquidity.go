package rules

import (
	"slices"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// isAddedToPosition reports whether a built-in protocol takes a transfer for a position, whose owner another rule checks.
// Adding to a position that exists takes two tokens, and gives none back.
func isAddedToPosition(in Input, t verdict.Transfer) bool {
	isSame := func(other verdict.Transfer) bool {
		return other.From == t.From && other.To == t.To && other.Key() == t.Key()
	}
	keepsPositions := func(call job.CallID) bool { return in.Network.Can(call.To, chain.KeepPositions) }
	if slices.ContainsFunc(in.DirectTransfers(), isSame) {
		return false
	}
	if !in.Run().Traced {
		isOtherOpenCall := func(r job.Reading) bool { return r.IsOpen() && !keepsPositions(r.ID()) }
		isOffered := func(ceiling job.Ceiling) bool { return keepsPositions(ceiling.Call) && ceiling.Key() == t.Key() }
		return slices.ContainsFunc(in.Meaning.Ceilings, isOffered) && !slices.ContainsFunc(in.Meaning.Readings, isOtherOpenCall)
	}
	return slices.ContainsFunc(in.Run().Unstated, func(call job.UnstatedCall) bool {
		return keepsPositions(call.CallID) && slices.ContainsFunc(call.Moves, isSame)
	})
}

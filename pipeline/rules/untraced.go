package rules

import (
	"slices"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// untracedPayouts finds an asset that passes through a stranger, where the node ran several calls as one and cannot tell them apart.
// One call could pay the stranger and another take it back, and that one could be made to fail once the request is signed.
func untracedPayouts(in Input) findings {
	// The calls of a batch are run apart.
	if !in.WasRun() || in.Mined() != nil || in.Run().Traced || !in.HasOpenCall() || in.Subject.Kind == verdict.Batch {
		return nil
	}
	innermostCalls := slices.DeleteFunc(slices.Clone(in.Meaning.Readings), func(r job.Reading) bool { return r.Wraps })
	if len(innermostCalls) < 2 {
		return nil
	}
	for _, got := range in.Run().Moves {
		isStranger := got.To != nobody && !in.IsOurs(got.To) && !in.Network.Can(got.To, chain.BehaveAsWritten)
		if isStranger && !in.IsOurs(got.From) && in.MovedFrom(got.Token, got.To).Sign() > 0 {
			return findings{spendLimit.review("%s gets %s and passes some on, and the node cannot show that one call does both, "+
				"so no budget can bound what it keeps; send the calls one by one.",
				in.Name(got.To), got.Quantity(got.Amount))}
		}
	}
	return nil
}

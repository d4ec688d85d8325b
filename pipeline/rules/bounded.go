package rules

import (
	"fmt"

	"github.com/clearwatch/clearwatch/pipeline/cost"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

const callUndescribed code = "call-undescribed"

// isBounded reports whether a call is no worse than paying a stranger what the ledger books for it.
func isBounded(in Input, r job.Reading) bool {
	return mayPassByBound(in, r) && whyUnbounded(in, r) == ""
}

// mayPassByBound is false where the policy wants a description, and for a message, whose use can be put off and so cannot be run.
func mayPassByBound(in Input, r job.Reading) bool {
	return !in.Policy.ReviewsUnknownCalls && in.Meaning.Typed == nil && in.NeedsBound(r) && len(in.BoundsOf(r)) > 0
}

// whyUnbounded returns what else a call puts at stake, as a clause that starts with "it". It is empty if there is nothing.
func whyUnbounded(in Input, r job.Reading) string {
	for _, bound := range in.BoundsOf(r) {
		if bound.Fault != "" {
			return bound.Fault
		}
		if bound.Standing == "" {
			continue
		}
		for _, payout := range cost.Payouts(in.Facts) {
			if payout.Account == bound.From {
				return fmt.Sprintf("%s, and it pays %s", bound.Standing, in.Name(payout.To))
			}
		}
		if bound.Involves != "" {
			return bound.Standing + ", and " + bound.Involves
		}
	}
	return ""
}

// boundedNote says what a call that passes without a description is counted as.
func boundedNote(in Input, r job.Reading) verdict.Finding {
	counted := "All that it sends counts as lost"
	for _, bound := range in.BoundsOf(r) {
		for _, exposure := range bound.Allowances {
			counted += fmt.Sprintf(", and so does the %s that %s can take", exposure.Quantity(exposure.Most), in.Name(exposure.Spender))
		}
	}
	return callUndescribed.note("Nothing trusted describes %s, but it is no worse than paying a stranger. %s.", describeReading(in, r), counted)
}

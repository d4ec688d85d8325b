package rules

import (
	"fmt"
	"slices"
	"strings"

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
	return !in.Policy.ReviewsUnknownCalls && in.Meaning.Typed == nil && in.NeedsBound(r) && hasBound(in, r)
}

// hasBound reports whether the run has a bound for a call, or for the multicall that it is a step of. A built-in contract's
// multicall gets none, and the bound of another call to that contract says nothing of its steps.
func hasBound(in Input, r job.Reading) bool {
	isUnboundedWrapper := func(other job.Reading) bool {
		return other.From == r.From && other.IsTo(*r.To) && other.Wraps && other.IsOpen()
	}
	return len(in.BoundsOf(r)) > 0 && !slices.ContainsFunc(in.Meaning.Readings, isUnboundedWrapper)
}

// whyUnbounded returns what else a call puts at stake, as a clause that starts with "it". It is empty if there is nothing.
func whyUnbounded(in Input, r job.Reading) string {
	payouts := cost.Payouts(in.Facts)
	for _, bound := range in.BoundsOf(r) {
		i := slices.IndexFunc(payouts, func(payout cost.Payout) bool { return payout.Account == bound.From })
		switch {
		case bound.Standing != "" && i >= 0:
			return fmt.Sprintf("%s, and it pays %s", bound.Standing, in.Name(payouts[i].To))
		case bound.Fault != "":
			return bound.Fault
		case mayDrawUnseen(in, r) && !isLeftToBudget(in, bound):
			return "it goes to a built-in spender, which can be given an allowance on any token before it is mined"
		case bound.Standing != "" && bound.Involves != "":
			return bound.Standing + ", and " + bound.Involves
		case bound.HiddenByPending != "" && in.Cover == nil:
			// A transaction that a verdict covers was held to this when it was asked about.
			return bound.HiddenByPending
		}
	}
	return ""
}

// mayDrawUnseen reports whether a call that no built-in code reads goes to a built-in spender.
// Allowances for that are not counted when they are given, so no run can show them all.
func mayDrawUnseen(in Input, r job.Reading) bool {
	return in.NeedsBound(r) && in.TrustsSpender(*r.To)
}

// isLeftToBudget reports whether a call signs the most that its route may take, or is stopped by an unlimited allowance anyway.
func isLeftToBudget(in Input, bound job.Bound) bool {
	isItsRoute := func(exchange job.Exchange) bool { return exchange.Call == bound.CallID && exchange.Sort == job.Route }
	isUnlimited := func(exposure job.Exposure) bool { return exposure.Unlimited }
	return slices.ContainsFunc(in.Meaning.Exchanges, isItsRoute) || slices.ContainsFunc(bound.Allowances, isUnlimited)
}

// boundedNote says what a call that passes without a description is counted as.
func boundedNote(in Input, r job.Reading) verdict.Finding {
	counted := []string{"All that it sends counts as lost"}
	for _, bound := range in.BoundsOf(r) {
		for _, exposure := range bound.Allowances {
			if exposure.Most.Sign() > 0 {
				most := exposure.Quantity(exposure.Most)
				counted = append(counted, fmt.Sprintf("the %s that %s can take", most, in.Name(exposure.Spender)))
			}
		}
	}
	return callUndescribed.note("Nothing trusted describes %s, but it is no worse than paying a stranger. %s.",
		describeReading(in, r), strings.Join(counted, ", and so does "))
}

// withdrawBounds lets no call pass by its bound where another rule objects. A budget that is used up says nothing against the call.
func withdrawBounds(in Input, found findings) findings {
	objects := func(f verdict.Finding) bool {
		isAboutAmount := IsAboutBudget(f) || priceUnavailable.isOf(f) || recipientNewLarge.isOf(f)
		return f.Severity != verdict.SeverityNote && !isAboutAmount && !callUndescribed.isOf(f)
	}
	if !slices.ContainsFunc(found, objects) || !slices.ContainsFunc(found, callUndescribed.isOf) {
		return found
	}
	found = slices.DeleteFunc(found, callUndescribed.isOf)
	for _, r := range in.Meaning.Readings {
		if isBounded(in, r) && !isUnderstood(in, r) {
			found = append(found, withPolicySeverity(in, metadataUntrusted.review(
				"Nothing trusted describes %s, and another finding stands against the request.",
				describeReading(in, r)).WithTrustIn(verdict.TrustContract, r.To)))
		}
	}
	return found
}

package rules

import (
	"cmp"
	"slices"

	"github.com/clearwatch/clearwatch/verdict"
)

const (
	operatorApproved code = "operator-approved"
	operatorDenied   code = verdict.OperatorDenied
	storeRestored    code = "store-restored"
)

// Denial returns the findings of the operator's denial, given those of the review.
func Denial(shown []verdict.Finding) []verdict.Finding {
	return append(findings{operatorDenied.reject("The operator has denied this request; do not sign it.")}, shown...)
}

// settle applies the operator's approval. It covers what the operator was
// shown and no more: a new finding, or worse effects, leave the request open.
func settle(in Input, found findings) findings {
	change := "the chain could not be read"
	if in.Block != nil {
		change = changeSince(in, in.Earlier, found)
	}
	if change != "" {
		stale := verdictStale.review("The approval was stopped, because since the verdict %s %s.", in.Earlier.ID, change)
		return slices.Insert(found, 0, stale)
	}
	return asNotes(found, operatorApproved.note("The operator has approved this request, with the findings below."))
}

// DecidedRepeat refuses a review because the operator has decided another review of the same request.
func DecidedRepeat(decidedID string, isApproved bool) verdict.Finding {
	if !isApproved {
		return operatorDenied.reject("The operator has denied this request, as the verdict %s; do not sign it.", decidedID)
	}
	return verdictStale.reject("This request was asked about more than once, and the operator has decided only the verdict %s; "+
		"do not sign this one, and ask again only if it is meant as a further request.", decidedID)
}

// IsDecidedRepeat reports whether a verdict refuses a review because the operator has approved another of the same request.
// An approval that is stopped as stale is a review, and not a reject.
func IsDecidedRepeat(v *verdict.Verdict) bool {
	return v.Source == verdict.ByOperator && v.Decision == verdict.Reject && len(v.Findings) == 1 && verdictStale.isIn(v)
}

// changeSince says how a request has changed for the worse since the operator was shown it, and gives "" if it has not.
func changeSince(in Input, shown *verdict.Verdict, found findings) string {
	if change := cmp.Or(newFinding(shown, found), codeChange(in, shown)); change != "" {
		return change
	}
	change := worseEffects(in, shown)
	switch {
	case change == "" || shown.HasKnownEffects() || !simulationFailed.isIn(shown):
		return change
	case verdict.Decide(found) == verdict.Safe:
		// The effects are no worse, but only known at last, and the request would now pass with no approval at all.
		return ""
	default:
		return "its effects have become known, and the operator has not seen them"
	}
}

// asNotes puts the operator's approval before the findings that it accepts.
func asNotes(found findings, approval verdict.Finding) findings {
	notes := append(findings{approval}, found...)
	for i := range notes {
		notes[i].Severity = verdict.SeverityNote
	}
	return notes
}

// heldAfterRestore stops every request while the ledger may lack what was authorised after its backup.
// What the operator has approved since the restore goes through the gate.
func heldAfterRestore(in Input) findings {
	if in.BackupEnd == nil || !in.Source.CanAuthorise() || in.Cover != nil && in.Cover.Seq > *in.BackupEnd {
		return nil
	}
	return findings{storeRestored.review(
		"The guard was restored from a backup, so its budgets may lack what was allowed after that.").WithRemedy(verdict.Proceed)}
}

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

// settle applies the operator's word. An approval covers what the operator was
// shown and no more: a new finding, or worse effects, leave the request open.
func settle(in Input, found findings) findings {
	if !in.Settles.Approve {
		return slices.Insert(found, 0, operatorDenied.reject("The operator has denied this request; do not sign it."))
	}
	change := "the chain could not be read"
	if in.Block != nil {
		change = cmp.Or(newFinding(in.Earlier, found), codeChange(in, in.Earlier), worseEffects(in, in.Earlier))
	}
	if change != "" {
		stale := verdictStale.review("The approval was stopped, because since the verdict %s %s.", in.Earlier.ID, change)
		return slices.Insert(found, 0, stale)
	}
	for i := range found {
		found[i].Severity = verdict.SeverityNote
	}
	return slices.Insert(found, 0, operatorApproved.note("The operator has approved this request, with the findings below."))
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

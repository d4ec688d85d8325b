package rules

import (
	"cmp"

	"github.com/clearwatch/clearwatch/verdict"
)

// settle applies the operator's word. An approval covers what the operator was
// shown and no more: a new finding, or worse effects, leave the request open.
func (f Facts) settle(found findings) findings {
	if !f.Settles.Approve {
		return append(operatorDenied.reject("The operator has denied this request; do not sign it."), found...)
	}
	if change := f.changeSince(found); change != "" {
		return append(verdictStale.review("The approval was stopped, because since the verdict %s %s; look again.", f.Earlier.ID, change), found...)
	}
	for i := range found {
		found[i].Severity = verdict.SeverityNote
	}
	return append(operatorApproved.note("The operator has approved this request, with the findings below."), found...)
}

func (f Facts) changeSince(found findings) string {
	if f.Block == nil {
		return "the chain could not be read"
	}
	return cmp.Or(newFinding(f.Earlier, found), f.codeChange(f.Earlier), f.worseThan(f.Earlier))
}

// Repeated is the finding on a request that comes again under its idempotency key, when its first verdict can no longer be used.
func Repeated(firstID, why string) []verdict.Finding {
	return verdictStale.reject("This request was answered with the verdict %s, which %s; "+
		"see what became of that one, and ask under a new key only if it is meant again.", firstID, why)
}

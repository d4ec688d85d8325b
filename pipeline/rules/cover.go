package rules

import (
	"cmp"
	"slices"

	"github.com/clearwatch/clearwatch/verdict"
)

const (
	outcomeMismatch code = "outcome-mismatch"
	verdictStale    code = "verdict-stale"
)

// holdToCover takes the place of the other rules for what a verdict has authorised.
// The gate can still say no, so there every new finding counts.
func holdToCover(in Input, found findings) findings {
	change := codeChange(in, in.Cover)
	if in.Source == verdict.ByGate {
		change = cmp.Or(newFinding(in.Cover, found), change)
	}
	var worse string
	if in.Simulation.Succeeded() && !in.Run().Curable {
		worse = worseEffects(in, in.Cover)
	}
	switch {
	case worse != "" && in.Mined() != nil:
		return slices.Insert(found, 0, outcomeMismatch.reject(
			"It did more harm than the verdict %s found: %s; stop using that contract.", in.Cover.ID, worse))
	case worse != "" || change != "":
		return slices.Insert(found, 0, verdictStale.review(
			"The verdict %s no longer holds, because %s; have it checked again.", in.Cover.ID, cmp.Or(change, worse)))
	}
	kept := slices.DeleteFunc(found, func(finding verdict.Finding) bool { return isSettledByCover(in, finding) })
	// With a failure, the outcome was not compared in full.
	if in.Mined() != nil && len(in.Failures) > 0 {
		return append(kept, unfinished(in)...)
	}
	return kept
}

// isSettledByCover is false for what a verdict cannot have settled: the fees, which its digest
// leaves out, an address that has been blocked since, and a restore.
func isSettledByCover(in Input, finding verdict.Finding) bool {
	isNote := finding.Severity == verdict.SeverityNote
	switch code(finding.Code) {
	case feeExcessive:
		return isNote || feeExcessive.isIn(in.Cover) && !feeRisesAtGate(in)
	case addressBlocked:
		return isNote || addressBlocked.isIn(in.Cover)
	case storeRestored:
		return false
	default:
		return true
	}
}

// Repeated is the finding on a request that comes again under its idempotency key, when its first verdict can no longer be used.
func Repeated(firstID, why string) verdict.Finding {
	return verdictStale.reject("This request was answered with the verdict %s, which %s; "+
		"see what became of that one, and ask under a new key only if it is meant again.", firstID, why)
}

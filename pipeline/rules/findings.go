package rules

import (
	"fmt"
	"slices"

	"github.com/clearwatch/clearwatch/verdict"
)

// code names a kind of finding. Each is declared beside the rule that gives it.
type code string

// Codes lists every code that a verdict can have, in order.
var Codes = listCodes()

// Fixed lists the codes that the policy cannot make a note of. With most of
// them the effects are unknown, so that no other rule could do its work.
var Fixed = namesOf([]code{
	insufficientFunds, notTestnet, operatorApproved, operatorDenied, senderUnknown,
	simulationFailed, storeRestored, verdictStale, wouldRevert,
})

func listCodes() []string {
	// These come from the operator's word and from an earlier verdict, after the rules have run.
	codes := []code{operatorApproved, operatorDenied, outcomeMismatch, paused}
	for _, r := range all {
		codes = append(codes, r.gives...)
	}
	return namesOf(codes)
}

func namesOf(codes []code) []string {
	var names []string
	for _, c := range codes {
		names = append(names, string(c))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

type findings = []verdict.Finding

// with makes a finding. Its message says what would happen, and then how the request could be corrected, if it could.
// Agents read the message, so what only the operator can do goes into the finding's remedy.
func (c code) with(severity verdict.Severity, format string, args ...any) verdict.Finding {
	return verdict.Finding{Code: string(c), Severity: severity, Message: fmt.Sprintf(format, args...)}
}

func (c code) note(format string, args ...any) verdict.Finding {
	return c.with(verdict.SeverityNote, format, args...)
}

func (c code) review(format string, args ...any) verdict.Finding {
	return c.with(verdict.SeverityReview, format, args...)
}

func (c code) reject(format string, args ...any) verdict.Finding {
	return c.with(verdict.SeverityReject, format, args...)
}

func (c code) isOf(finding verdict.Finding) bool { return finding.Code == string(c) }

func (c code) isIn(v *verdict.Verdict) bool { return v.Has(string(c)) }

// rejectIf asks for review otherwise.
func rejectIf(isWorse bool) verdict.Severity {
	if isWorse {
		return verdict.SeverityReject
	}
	return verdict.SeverityReview
}

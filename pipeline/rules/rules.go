// Package rules turns the facts about a request into findings.
//
// A rule is a pure function: it has no network, clock or store. Where a fact is
// missing, some rule must say so, because no findings means safe. Rules read
// both what a request says and what it was seen to do, so the same harm is found
// behind any wrapper.
package rules

import (
	"slices"

	"github.com/clearwatch/clearwatch/verdict"
)

// maxPerCode keeps a verdict readable when one mistake is made a thousand times.
const maxPerCode = 10

// Within a severity findings keep this order, so a cause stands before what it leads to.
var all = []func(Facts) findings{
	sentUnchecked, refusedBefore, unexplainedOutflows, wrongChain, offTestnet, unknownSender, mistakenScale, unfinished, unknownFork, failure,
	heldAfterRestore, revokedFiles, changedCode, rechecked,
	delegatecalls, safeChanges, safeRefunds, safeHash, rivals, delegations, handovers, signedHashes,
	blockedParties, lookAlikes, lostRecipients, wrongChainRecipients, drains, foreignRecipients, foreignPayouts,
	riskyGrants, hiddenApprovals, payments, orders,
	swapBounds, forNothing, impostors, honeypots, divergence,
	expectations, budgets, unboundedPayouts, fees,
	malformedCalls, unreadMessage, unreadCalls, departures, unenforcedReturns, dishonestTokens, suspectTexts,
}

// Apply returns the findings of every rule, worst first.
func Apply(f Facts) []verdict.Finding {
	var found findings
	for _, rule := range all {
		for _, finding := range rule(f) {
			if severity, ok := f.Policy.Severity[finding.Code]; ok && isOverridable(finding) {
				finding.Severity = severity
			}
			found = append(found, finding)
		}
	}
	found = tidy(found)
	if f.Settles != nil {
		found = tidy(f.settle(found))
	}
	if f.Cover != nil {
		found = tidy(f.heldToCover(found))
	}
	return found
}

// isOverridable leaves alone a note, which is the harmless look-alike of its
// code, and a hard cap, which the operator has set in so many words.
func isOverridable(finding verdict.Finding) bool {
	overHardCap := finding.Severity == verdict.SeverityReject && (code(finding.Code) == spendLimit || code(finding.Code) == feeExcessive)
	return finding.Severity != verdict.SeverityNote && !overHardCap
}

func tidy(found findings) findings {
	slices.SortStableFunc(found, func(a, b verdict.Finding) int { return b.Severity.Rank() - a.Severity.Rank() })
	kept, perCode := findings{}, map[string]int{}
	for _, finding := range found {
		if perCode[finding.Code] < maxPerCode && !slices.Contains(kept, finding) {
			kept = append(kept, finding)
			perCode[finding.Code]++
		}
	}
	return kept
}

// Package rules turns the facts about a request into findings.
//
// A rule is a pure function: it has no network, clock or store. Where a fact is
// missing, some rule must say so, because no findings means safe.
package rules

import (
	"fmt"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/chain"
	"github.com/clearwatch/clearwatch/pipeline"
	"github.com/clearwatch/clearwatch/policy"
	"github.com/clearwatch/clearwatch/verdict"
)

// maxPerCode keeps a verdict readable when one mistake is made a thousand times.
const maxPerCode = 10

// Facts is all that rules may look at.
type Facts struct {
	*pipeline.Job
	Network *chain.Network
	Policy  *policy.Policy
}

type findings = []verdict.Finding

var all = []func(Facts) findings{
	chainMismatch, senderUnknown,
	simulationFailed, wouldRevert, insufficientFunds,
	addressBlocked, lostRecipients, riskyApprovals,
	metadataUntrusted,
}

// Apply returns the findings of every rule, worst first.
func Apply(f Facts) []verdict.Finding {
	var found findings
	for _, rule := range all {
		found = append(found, rule(f)...)
	}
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

func finding(code string, severity verdict.Severity, format string, args []any) findings {
	return findings{{Code: code, Severity: severity, Message: fmt.Sprintf(format, args...)}}
}

func note(code, format string, args ...any) findings {
	return finding(code, verdict.SeverityNote, format, args)
}

func review(code, format string, args ...any) findings {
	return finding(code, verdict.SeverityReview, format, args)
}

func reject(code, format string, args ...any) findings {
	return finding(code, verdict.SeverityReject, format, args)
}

// name shows an address in full, after its name if it has one that can be trusted.
func (f Facts) name(address common.Address) string {
	return verdict.Named(f.Policy.Name(f.Network, address), address)
}

func (f Facts) done(stage string) bool { return slices.Contains(f.Done, stage) }

// succeeded reports whether the simulation ran to the end, so that its effects are whole.
func (f Facts) succeeded() bool {
	return f.Simulation != nil && f.Simulation.Ran && f.Simulation.Revert == ""
}

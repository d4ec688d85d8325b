package rules

import (
	"maps"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// Repeats reports whether a watcher, or the gate, would only be told again what it was told before.
func Repeats(in Input, found []verdict.Finding) bool {
	previous := in.Previous
	if previous == nil || in.Mined() != nil {
		return false
	}
	isProposal := in.Source == verdict.FromSafe
	wasSeenSent := previous.Source == verdict.FromMempool || previous.Source == verdict.FromBlock
	switch {
	case operatorDenied.isIn(previous) || isProposal && wasSeenSent:
		return true
	case in.Source == verdict.Recheck && previous.Authorises:
		// An approval accepts the upgrade that it was shown, so any that is found now is another.
		return !slices.ContainsFunc(found, implementationChanged.isOf) && newFinding(previous, found) == ""
	case worseEffects(in, previous) != "" || in.Source == verdict.ByGate && previous.Decision == verdict.Safe:
		return false
	case previous.Authorises:
		return isProposal && newFinding(previous, found) == ""
	default:
		return maps.Equal(objectionsIn(previous.Findings), objectionsIn(found))
	}
}

// objection is a finding that is more than a note, without its message.
type objection struct {
	code     string
	severity verdict.Severity
}

func objectionsIn(found findings) map[objection]bool {
	objections := map[objection]bool{}
	for _, finding := range found {
		if finding.Severity != verdict.SeverityNote {
			objections[objection{code: finding.Code, severity: finding.Severity}] = true
		}
	}
	return objections
}

// alwaysNews are the codes that say that the guard was gone round, or was wrong.
var alwaysNews = []code{uncheckedTransaction, rejectedSent, outcomeMismatch, unexpectedOutflow, verdictStale}

// News returns the finding that an alert should be about, if there is one. What
// is seen again as it is sent and mined is news only where it has got worse.
func News(in Input, found []verdict.Finding) (verdict.Finding, bool) {
	var known map[objection]bool
	if in.Previous != nil {
		known = objectionsIn(in.Previous.Findings)
	}
	// The operator knows of a pause, and can approve nothing during it, so only what is harmful is news then.
	isPaused := slices.ContainsFunc(found, paused.isOf)
	fresh := slices.DeleteFunc(slices.Clone(found), func(finding verdict.Finding) bool {
		isKnown := known[objection{code: finding.Code, severity: finding.Severity}]
		return finding.Severity == verdict.SeverityNote || isKnown || isPaused && !IsCritical(finding)
	})
	for _, finding := range fresh {
		if slices.Contains(alwaysNews, code(finding.Code)) {
			return finding, true
		}
	}
	isNoWorse := in.IsOut() && in.Previous != nil && gravity(in.Previous.Findings) >= gravity(found)
	if len(fresh) == 0 || isNoWorse {
		return verdict.Finding{}, false
	}
	if i := slices.IndexFunc(fresh, IsCritical); i >= 0 {
		return fresh[i], true
	}
	return fresh[0], true
}

// IsCritical reports whether a finding rejects a request for the harm in it, and not merely because it would fail or is paused.
func IsCritical(finding verdict.Finding) bool {
	isHarmless := wouldRevert.isOf(finding) || insufficientFunds.isOf(finding) || paused.isOf(finding)
	return finding.Severity == verdict.SeverityReject && !isHarmless
}

// gravity ranks findings as their decision, and puts a critical reject above one that is not.
func gravity(found findings) int {
	if slices.ContainsFunc(found, IsCritical) {
		return verdict.Reject.Rank() + 1
	}
	return verdict.Decide(found).Rank()
}

// MerelyLoggedBy returns the token, if all that someone else's transaction did is to have one
// unlisted token log approvals. Whoever controls that token can repeat this at will.
func MerelyLoggedBy(f job.Facts) (token common.Address, ok bool) {
	concerns := f.Subject.Concerns
	if concerns == nil || !f.Simulation.Succeeded() || len(f.Run().Control) > 0 || f.Mined().Acts(*concerns) {
		return token, false
	}
	changes := f.Simulation.Accounts[0].Changes
	loggers := slices.Compact(changes.Tokens())
	if len(changes.Transfers) > 0 || len(loggers) != 1 {
		return token, false
	}
	return loggers[0], !f.Network.Can(loggers[0], chain.LogTruly)
}

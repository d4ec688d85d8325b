package sign

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/pipeline/rules"
	"github.com/clearwatch/clearwatch/verdict"
)

func (s *Signer) verdictOf(facts rules.Facts, findings []verdict.Finding) *verdict.Verdict {
	j := facts.Job
	v := &verdict.Verdict{
		ID: j.ID, CreatedAt: facts.Now, ExpiresAt: facts.Now.Add(verdict.Lifetime),
		Source: j.Source, ChainID: j.Subject.ChainID, Wallet: j.Wallet(), Request: j.Request, Digest: facts.Digest,
		Decision: verdict.Decide(findings), Verified: j.Verified(), Summary: summaryOf(j), Findings: findings, Calls: j.Calls,
		Evidence: verdict.Evidence{Descriptors: j.Descriptors, PolicyHash: facts.Policy.Hash, Version: s.Version},
	}
	v.Evidence.Accounts = slices.SortedFunc(maps.Values(j.Accounts), func(a, b verdict.Account) int { return a.Address.Cmp(b.Address) })
	v.Authorises = v.Decision == verdict.Safe && !j.DryRun && j.Source.Asks()
	switch {
	case j.Settles != nil:
		v.Supersedes = j.Settles.VerdictID
	case facts.Cover != nil && (j.Source == verdict.FromBlock || j.Source == verdict.ByGate && !facts.Out):
		v.Supersedes = facts.Cover.ID
	case facts.Previous != nil && (!facts.Previous.Authorises || j.Source == verdict.Recheck):
		v.Supersedes = facts.Previous.ID
	}
	if j.Source == verdict.FromSafe {
		v.ExpiresAt = time.Date(9999, 12, 31, 0, 0, 0, 0, time.UTC) // it holds until its nonce is used
	}
	if j.Subject.Kind == verdict.SafeExecution {
		v.SafeTxHash = &facts.Digest
	}
	if j.Block != nil {
		v.Evidence.Block = &verdict.BlockRef{Number: uint64(j.Block.Number), Hash: j.Block.Hash}
	}
	if mined := j.Mined(); mined != nil {
		v.Evidence.Block = &verdict.BlockRef{Number: uint64(mined.Block.Number), Hash: mined.Block.Hash}
	}
	if sim := j.Simulation; sim != nil {
		v.Effects, v.Evidence.Engine, v.Evidence.Overrides = sim.Effects(), sim.Engine, sim.Overrides
	}
	return v
}

// summaryOf adds the wallet's changes to a summary that cannot say what some call does.
func summaryOf(j *job.Job) string {
	const mostChanges = 4
	unread := func(r job.Reading) bool { return r.Trust == verdict.TrustNone && len(r.Selector) > 0 }
	if !j.Simulation.Succeeded() || !slices.ContainsFunc(j.Meaning.Readings, unread) {
		return j.Summary
	}
	var changes []string
	for _, change := range j.Simulation.Accounts[0].Assets {
		verb := "gets "
		if change.Delta.Sign() < 0 {
			verb = "loses "
		}
		changes = append(changes, verb+change.Quantity(change.Delta.Abs()))
	}
	switch {
	case len(changes) == 0:
		return j.Summary
	case len(changes) > mostChanges:
		return fmt.Sprintf("%s; %d of the wallet's balances change", j.Summary, len(changes))
	default:
		return j.Summary + "; the wallet " + strings.Join(changes, " and ")
	}
}

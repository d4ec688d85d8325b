package sign

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/clearwatch/clearwatch/pipeline"
	"github.com/clearwatch/clearwatch/pipeline/rules"
	"github.com/clearwatch/clearwatch/verdict"
)

func (s *Signer) verdictOf(facts rules.Facts, findings []verdict.Finding) *verdict.Verdict {
	job := facts.Job
	v := &verdict.Verdict{
		ID: job.ID, CreatedAt: facts.Now, ExpiresAt: facts.Now.Add(verdict.Lifetime),
		Source: job.Source, ChainID: job.Subject.ChainID, Wallet: job.Subject.Wallet(), Request: job.Request, Digest: facts.Digest,
		Decision: verdict.Decide(findings), Verified: job.Verified(), Summary: summaryOf(job), Findings: findings, Calls: job.Calls,
		Evidence: verdict.Evidence{Descriptors: job.Descriptors, PolicyHash: facts.Policy.Hash, Version: s.Version},
	}
	v.Evidence.Accounts = slices.SortedFunc(maps.Values(job.Accounts), func(a, b verdict.Account) int { return a.Address.Cmp(b.Address) })
	v.Authorises = v.Decision == verdict.Safe && !job.DryRun && job.Source.Asks()
	switch {
	case job.Settles != nil:
		v.Supersedes = job.Settles.VerdictID
	case facts.Cover != nil && (job.Source == verdict.FromBlock || job.Source == verdict.ByGate && !facts.Out):
		v.Supersedes = facts.Cover.ID
	case facts.Previous != nil && (!facts.Previous.Authorises || job.Source == verdict.Recheck):
		v.Supersedes = facts.Previous.ID
	}
	if job.Source == verdict.FromSafe {
		v.ExpiresAt = time.Date(9999, 12, 31, 0, 0, 0, 0, time.UTC) // it holds until its nonce is used
	}
	if job.Subject.Kind == verdict.SafeExecution {
		v.SafeTxHash = &facts.Digest
	}
	if job.Block != nil {
		v.Evidence.Block = &verdict.BlockRef{Number: uint64(job.Block.Number), Hash: job.Block.Hash}
	}
	if mined := job.Mined(); mined != nil {
		v.Evidence.Block = &verdict.BlockRef{Number: uint64(mined.Block.Number), Hash: mined.Block.Hash}
	}
	if sim := job.Simulation; sim != nil {
		v.Effects, v.Evidence.Engine, v.Evidence.Overrides = sim.Effects(), sim.Engine, sim.Overrides
	}
	return v
}

// summaryOf adds the wallet's changes to a summary that cannot say what some call does.
func summaryOf(job *pipeline.Job) string {
	const mostChanges = 4
	unread := func(r pipeline.Reading) bool { return r.Trust == verdict.TrustNone && len(r.Selector) > 0 }
	if !job.Simulation.Succeeded() || !slices.ContainsFunc(job.Meaning.Readings, unread) {
		return job.Summary
	}
	var changes []string
	for _, change := range job.Simulation.Accounts[0].Assets {
		verb := "gets "
		if change.Delta.Sign() < 0 {
			verb = "loses "
		}
		changes = append(changes, verb+change.Quantity(change.Delta.Abs()))
	}
	switch {
	case len(changes) == 0:
		return job.Summary
	case len(changes) > mostChanges:
		return fmt.Sprintf("%s; %d of the wallet's balances change", job.Summary, len(changes))
	default:
		return job.Summary + "; the wallet " + strings.Join(changes, " and ")
	}
}

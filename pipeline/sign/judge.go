package sign

import (
	"errors"
	"fmt"
	"maps"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/clearwatch/clearwatch/pipeline"
	"github.com/clearwatch/clearwatch/pipeline/reconcile"
	"github.com/clearwatch/clearwatch/pipeline/reliance"
	"github.com/clearwatch/clearwatch/pipeline/rules"
	"github.com/clearwatch/clearwatch/request"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

// judge makes all of a verdict but its place in the log and its proof. It runs in
// the transaction that stores the verdict, so no other can use the same budget.
func (s *Signer) judge(tx store.Tx, job *pipeline.Job) (_ *verdict.Verdict, facts rules.Facts, past *reconcile.Case, err error) {
	defer func() {
		// One hostile request must not end the writer, or fail those that share its commit.
		if cause := recover(); cause != nil {
			s.Log.Error("a rule crashed", "id", job.ID, "cause", cause, "stack", string(debug.Stack()))
			err = refusal{fmt.Errorf("an internal error stopped it, so %w", pipeline.ErrUnjudgeable)}
		}
	}()
	facts = rules.Facts{Job: job, Network: s.Chains[job.Subject.ChainID].Network, Policy: s.Policy.Load(), Now: s.Clock.Now()}
	if job.PolicyHash != "" && job.PolicyHash != facts.Policy.Hash {
		return nil, facts, nil, refusal{pipeline.ErrReloaded}
	}
	if facts.Digest, err = request.Digest(job.Subject, job.Versions); err != nil {
		return nil, facts, nil, refusal{errors.Join(err, pipeline.ErrUnjudgeable)}
	}
	if past, err = reconcile.Open(tx, facts); err != nil || past.Stands != "" || past.Harmless {
		return nil, facts, past, err
	}
	facts.Match = past.Match
	if !facts.Onlooks() {
		if err := errors.Join(reliance.Compare(tx, job), reliance.Note(tx, job, facts.Policy.Wallets, facts.Now)); err != nil {
			return nil, facts, past, err
		}
	}
	if facts.History, err = recall(tx, facts); err != nil {
		return nil, facts, past, err
	}
	findings := rules.Apply(facts)
	switch {
	case past.Cover != nil && verdict.Decide(findings) == verdict.Safe:
		past.Stands = past.Cover.ID
		return nil, facts, past, nil
	case facts.Repeats(findings):
		past.Stands = past.Previous.ID
		return nil, facts, past, nil
	}
	return s.verdictOf(facts, findings), facts, past, nil
}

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

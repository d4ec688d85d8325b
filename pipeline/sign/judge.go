package sign

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/clearwatch/clearwatch/pipeline"
	"github.com/clearwatch/clearwatch/pipeline/rules"
	"github.com/clearwatch/clearwatch/verdict"
)

// lifetime is how long the state that a verdict read is taken to hold.
const lifetime = 5 * time.Minute

// judge makes all of a verdict but its place in the log and its proof.
func (s *Signer) judge(job *pipeline.Job) *verdict.Verdict {
	findings := rules.Apply(rules.Facts{Job: job, Network: s.Chains[job.Subject.ChainID].Network, Policy: s.Policy})
	v := &verdict.Verdict{
		ID: job.ID, Source: job.Source, ChainID: job.Subject.ChainID, Wallet: job.Subject.From,
		Subject: job.Subject, Digest: job.Subject.Digest(), TxHash: job.TxHash, Note: job.Note, DryRun: job.DryRun,
		Decision: verdict.Decide(findings), Summary: job.Summary, Findings: findings, Calls: job.Calls,
		Evidence: verdict.Evidence{
			Accounts: slices.SortedFunc(maps.Values(job.Accounts), func(a, b verdict.Account) int { return a.Address.Cmp(b.Address) }),

			Descriptors: job.Descriptors, PolicyHash: s.PolicyHash, Version: s.Version,
		},
	}
	v.Authorises = v.Decision == verdict.Safe && job.Source == verdict.Intent && !job.DryRun
	if job.Block != nil {
		v.Evidence.Block = &verdict.BlockRef{Number: uint64(job.Block.Number), Hash: job.Block.Hash}
	}
	if sim := job.Simulation; sim != nil {
		v.Effects, v.Evidence.Engine, v.Evidence.Overrides = sim.Effects, sim.Engine, sim.Overrides
	}
	return v
}

// alertFor raises the worst finding of a verdict that is not safe.
func alertFor(v *verdict.Verdict) verdict.Alert {
	severity := verdict.Warning
	if v.Decision == verdict.Reject {
		severity = verdict.Critical
	}
	return verdict.Alert{
		ID:        uuid.NewSHA1(uuid.NameSpaceURL, []byte("clearwatch:alert:"+v.ID)).String(),
		CreatedAt: v.CreatedAt, Code: v.Findings[0].Code, Severity: severity,
		Message: fmt.Sprintf("%s: %s. %s", v.Decision, v.Summary, v.Findings[0].Message),
		ChainID: v.ChainID, Wallet: v.Wallet, VerdictID: v.ID,
	}
}

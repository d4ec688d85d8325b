package sign

import (
	"maps"
	"slices"
	"time"

	"github.com/clearwatch/clearwatch/pipeline/rules"
	"github.com/clearwatch/clearwatch/verdict"
)

// never is when a verdict on a Safe's proposal expires. It holds until its nonce is used.
var never = time.Date(9999, 12, 31, 0, 0, 0, 0, time.UTC)

func newVerdict(in rules.Input, findings []verdict.Finding, version string) *verdict.Verdict {
	decision := verdict.Decide(findings)
	v := &verdict.Verdict{
		ID: in.ID, CreatedAt: in.Now, ExpiresAt: in.Now.Add(verdict.Lifetime), Supersedes: supersededBy(in),
		Source: in.Source, ChainID: in.Subject.ChainID, Wallet: in.Wallet(), Request: in.Request, Digest: in.Digest,

		Decision:   decision,
		Authorises: decision == verdict.Safe && !in.DryRun && in.Source.CanAuthorise(),
		Verified:   in.Verified(),
		Summary:    summaryOf(in.Facts),
		Findings:   findings,
		Exceeded:   rules.Exceeded(in, findings),
		Calls:      in.Calls,
		Effects:    in.Run().Effects(),
		Evidence:   evidenceOf(in, version),
	}
	v.Agent = in.Agent
	v.Summary += worthInWords(in)
	v.BudgetsAfter = rules.BudgetsAfter(in, decision)
	if in.Source == verdict.FromSafe {
		v.ExpiresAt = never
	}
	if in.Subject.Kind == verdict.SafeExecution {
		v.SafeTxHash = &in.Digest
	}
	v.UserOpHash = in.UserOpHash()
	return v
}

// supersededBy returns the id of the verdict whose place a new one takes, or "".
func supersededBy(in rules.Input) string {
	switch {
	case in.Settles != nil:
		return in.Settles.VerdictID
	case in.Cover != nil && (in.Source == verdict.FromBlock || in.Source == verdict.ByGate && !in.WasSent):
		return in.Cover.ID
	case in.Previous != nil && (!in.Previous.Authorises || in.Source == verdict.Recheck):
		return in.Previous.ID
	default:
		return ""
	}
}

func evidenceOf(in rules.Input, version string) verdict.Evidence {
	evidence := verdict.Evidence{
		Engine:      in.Run().Engine,
		Overrides:   in.Run().Overrides,
		Accounts:    slices.SortedFunc(maps.Values(in.Accounts), func(a, b verdict.Account) int { return a.Address.Cmp(b.Address) }),
		Descriptors: in.Descriptors,
		Prices:      in.Prices,
		PolicyHash:  in.Policy.Hash,
		Version:     version,
	}
	block := in.Block
	if mined := in.Mined(); mined != nil {
		block = &mined.Block
	}
	if block != nil {
		evidence.Block = &verdict.BlockRef{Number: uint64(block.Number), Hash: block.Hash}
	}
	return evidence
}

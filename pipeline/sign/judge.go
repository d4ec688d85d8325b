package sign

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/google/uuid"

	"github.com/clearwatch/clearwatch/pipeline"
	"github.com/clearwatch/clearwatch/pipeline/rules"
	"github.com/clearwatch/clearwatch/request"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

// lifetime is how long the state that a verdict read is taken to hold.
const lifetime = 5 * time.Minute

// judge makes all of a verdict but its place in the log and its proof. It runs in
// the transaction that stores the verdict, so no other can use the same budget.
func (s *Signer) judge(tx store.Tx, job *pipeline.Job) (_ *verdict.Verdict, facts rules.Facts, err error) {
	defer func() {
		// One hostile request must not end the writer, or fail those that share its commit.
		if cause := recover(); cause != nil {
			s.Log.Error("a rule crashed", "id", job.ID, "cause", cause)
			err = refusal{errors.New("an internal error stopped it")}
		}
	}()
	facts = rules.Facts{Job: job, Network: s.Chains[job.Subject.ChainID].Network, Policy: s.Policy.Load(), Now: s.Now().UTC().Truncate(time.Millisecond)}
	if facts.Digest, err = request.Digest(job.Subject, job.Versions); err != nil {
		return nil, facts, refusal{err}
	}
	if facts.History, err = recall(tx, facts); err != nil {
		return nil, facts, err
	}
	findings := rules.Apply(facts)
	v := &verdict.Verdict{
		ID: job.ID, CreatedAt: facts.Now, ExpiresAt: facts.Now.Add(lifetime),
		Source: job.Source, ChainID: job.Subject.ChainID, Wallet: job.Subject.Wallet(), Request: job.Request, Digest: facts.Digest,
		Decision: verdict.Decide(findings), Summary: summaryOf(job), Findings: findings, Calls: job.Calls,
		Evidence: verdict.Evidence{Descriptors: job.Descriptors, PolicyHash: facts.Policy.Hash, Version: s.Version},
	}
	v.Evidence.Accounts = slices.SortedFunc(maps.Values(job.Accounts), func(a, b verdict.Account) int { return a.Address.Cmp(b.Address) })
	v.Authorises = v.Decision == verdict.Safe && !job.DryRun
	if job.Settles != nil {
		v.Supersedes = job.Settles.VerdictID
	}
	if job.Subject.Kind == verdict.SafeExecution {
		v.SafeTxHash = &facts.Digest
	}
	if job.Block != nil {
		v.Evidence.Block = &verdict.BlockRef{Number: uint64(job.Block.Number), Hash: job.Block.Hash}
	}
	if sim := job.Simulation; sim != nil {
		v.Effects, v.Evidence.Engine, v.Evidence.Overrides = sim.Effects(), sim.Engine, sim.Overrides
	}
	return v, facts, nil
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

// recall looks up what the rules need to know of the past.
func recall(tx store.Tx, facts rules.Facts) (history rules.History, err error) {
	history.Paid, history.Checked = map[common.Address]bool{}, map[common.Hash]*verdict.Verdict{}
	if wallet := facts.Subject.Wallet(); wallet != nil {
		for _, party := range facts.Parties() {
			tx.PayeesLike(*wallet, party, facts.Network.ID, history.Paid)
			// What a Safe has paid is known when its owner drives it too.
			for _, actor := range facts.Meaning.Actors[min(1, len(facts.Meaning.Actors)):] {
				tx.PayeesLike(actor, party, facts.Network.ID, history.Paid)
			}
		}
	}
	hashes := facts.Meaning.Hashes
	if facts.Simulation != nil {
		hashes = slices.Concat(hashes, facts.Simulation.Seen.Hashes)
	}
	for _, signed := range hashes {
		v, err := decoded(tx.Authorising(signed.Hash))
		if err != nil {
			return history, err
		}
		if v != nil && facts.Now.Before(v.ExpiresAt) {
			history.Checked[signed.Hash] = v
		}
	}
	if facts.Settles != nil {
		if tx.Successor(facts.Settles.VerdictID) != nil {
			return history, refusal{store.ErrSettled}
		}
		if history.Earlier, err = decoded(tx.Verdict(facts.Settles.VerdictID)); err != nil {
			return history, err
		}
	}
	history.Spends, err = spendsOf(tx, facts)
	return history, err
}

func decoded(sealed json.RawMessage) (v *verdict.Verdict, err error) {
	if sealed != nil {
		err = json.Unmarshal(sealed, &v)
	}
	return v, err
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

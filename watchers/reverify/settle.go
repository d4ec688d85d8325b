package reverify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/clearwatch/clearwatch/pipeline"
	"github.com/clearwatch/clearwatch/pipeline/reconcile"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

// openFor is how long a verdict counts as open: while it authorises, or the operator is likely to look at it.
var openFor = map[verdict.Decision]time.Duration{verdict.Safe: verdict.Lifetime, verdict.Review: 24 * time.Hour}

// settle has the open verdicts on what has changed judged again. The mark of a change
// is taken off only afterwards, so that a crash in between repeats this, and no alert.
func (v *Verifier) settle(ctx context.Context, chainID uint64, report *Report) error {
	changed, err := v.Store.Reliances(chainID)
	if changed = slices.DeleteFunc(changed, func(r store.Reliance) bool { return !r.Unsettled }); err != nil || len(changed) == 0 {
		return err
	}
	v.changes.Add(1) // a Safe's proposals are for its watcher, which knows their order
	var unjudged error
	for decision, lifetime := range openFor {
		for old, err := range v.Store.AllVerdicts(verdict.Filter{ChainID: chainID, Decision: decision, Since: v.Clock.Now().Add(-lifetime)}) {
			if err == nil && slices.ContainsFunc(changed, func(r store.Reliance) bool { return reliesOn(old, r) }) {
				err = v.recheck(ctx, old, report)
			}
			if errors.Is(err, pipeline.ErrUnjudgeable) { // it must not shelter the others
				unjudged = fmt.Errorf("verdict %s: %w", old.ID, err)
			} else if err != nil {
				return err
			}
		}
	}
	if unjudged != nil {
		return unjudged
	}
	return v.Store.Update(func(tx store.Tx) (err error) {
		for _, r := range changed {
			known, readErr := tx.Reliance(r.Site)
			known.Unsettled = false
			err = errors.Join(err, readErr, tx.PutReliance(known))
		}
		return err
	})
}

func reliesOn(v *verdict.Verdict, r store.Reliance) bool {
	return slices.ContainsFunc(v.Evidence.Accounts, func(a verdict.Account) bool { return a.Address == r.Contract }) ||
		slices.ContainsFunc(v.Evidence.Descriptors, func(d verdict.Descriptor) bool { return d.Contract == r.Contract && d.Attestation.Status != "" })
}

func (v *Verifier) recheck(ctx context.Context, old *verdict.Verdict, report *Report) error {
	awaitsOperator := old.Decision == verdict.Review && !old.DryRun && (old.Source.Asks() || old.Source == verdict.Recheck)
	successor, successorErr := v.Store.Successor(old.ID)
	status, statusErr := v.Store.Status(old.ID, v.Clock.Now())
	if err := cmp.Or(successorErr, statusErr); err != nil || successor != nil || !status.Authorises && !awaitsOperator {
		return err
	}
	sealed, err := v.Recheck(ctx, old)
	if err != nil {
		return err
	}
	fresh, err := reconcile.Decoded(sealed)
	if fresh != nil && fresh.ID != old.ID {
		report.Superseded++
	}
	return err
}

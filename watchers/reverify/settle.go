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
	sites, err := v.Store.Reliances(chainID)
	if err != nil {
		return err
	}
	changed := slices.DeleteFunc(sites, func(site store.Reliance) bool { return !site.Unsettled })
	if len(changed) == 0 {
		return nil
	}
	// This tells each Safe's watcher to have its proposals judged again, since only it knows their order.
	v.changes.Add(1)
	if err := v.recheckOpen(ctx, chainID, changed, report); err != nil {
		return err
	}
	return v.Store.Update(func(tx store.Tx) (err error) {
		for _, site := range changed {
			known, readErr := tx.Reliance(site.Site)
			known.Unsettled = false
			err = errors.Join(err, readErr, tx.PutReliance(known))
		}
		return err
	})
}

// recheckOpen has each open verdict that relies on a changed site judged again.
func (v *Verifier) recheckOpen(ctx context.Context, chainID uint64, changed []store.Reliance, report *Report) error {
	var unjudged error
	for decision, lifetime := range openFor {
		open := verdict.Filter{ChainID: chainID, Decision: decision, Since: v.Clock.Now().Add(-lifetime)}
		for old, err := range v.Store.AllVerdicts(open) {
			if err != nil {
				return err
			}
			if !slices.ContainsFunc(changed, func(site store.Reliance) bool { return reliesOn(old, site) }) {
				continue
			}
			err = v.recheck(ctx, old, report)
			if errors.Is(err, pipeline.ErrUnjudgeable) {
				// A verdict that cannot be judged must not shelter the others.
				unjudged = fmt.Errorf("verdict %s: %w", old.ID, err)
			} else if err != nil {
				return err
			}
		}
	}
	return unjudged
}

func reliesOn(v *verdict.Verdict, site store.Reliance) bool {
	isItsAccount := func(account verdict.Account) bool { return account.Address == site.Contract }
	isItsDescriptor := func(file verdict.Descriptor) bool {
		return file.Contract == site.Contract && file.Attestation.Status != ""
	}
	return slices.ContainsFunc(v.Evidence.Accounts, isItsAccount) || slices.ContainsFunc(v.Evidence.Descriptors, isItsDescriptor)
}

func (v *Verifier) recheck(ctx context.Context, old *verdict.Verdict, report *Report) error {
	successor, successorErr := v.Store.Successor(old.ID)
	status, statusErr := v.Store.Status(old.ID, v.Clock.Now())
	if err := cmp.Or(successorErr, statusErr); err != nil {
		return err
	}
	awaitsOperator := status.Present == verdict.IsWaiting && old.Source != verdict.FromSafe
	isOpen := successor == nil && (status.Authorises || awaitsOperator)
	if !isOpen {
		return nil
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

package guard

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/store/ledger"
	"github.com/clearwatch/clearwatch/verdict"
)

// ErrNotOpen reports a verdict that is not waiting for the operator.
var ErrNotOpen = errors.New("it is not open for review")

// Settle gives the operator's word on a review. The request goes through the
// pipeline again, and the new verdict supersedes the old.
func (g *Service) Settle(ctx context.Context, id string, approve bool) (json.RawMessage, error) {
	sealed, err := g.store.Verdict(id)
	if err != nil {
		return nil, err
	}
	var v verdict.Verdict
	if err := json.Unmarshal(sealed, &v); err != nil {
		return nil, err
	}
	if err := g.Settles(&v); err != nil {
		return nil, err
	}
	if approve && v.Wallet == nil {
		return nil, &request.Error{Cause: fmt.Errorf("verdict %s names no sender, so there is nothing that an approval could cover; ask again with from", id)}
	}
	j := &job.Job{Source: verdict.ByOperator, Request: v.Request, Settles: &job.Settlement{VerdictID: id, Approve: approve}}
	j.ID = jobID(ctx, fmt.Appendf(nil, "settle %s %t", id, approve))
	return g.judge(ctx, j)
}

// Settles says why a verdict is not of a kind that the operator can settle, or nil if it is.
func (g *Service) Settles(v *verdict.Verdict) error {
	switch {
	case v.Decision != verdict.Review:
		return fmt.Errorf("verdict %s is %s, so %w", v.ID, v.Decision, ErrNotOpen)
	case v.Source == verdict.FromMempool || v.Source == verdict.FromBlock:
		return fmt.Errorf("verdict %s is about a transaction that has been sent, so %w", v.ID, ErrNotOpen)
	case v.DryRun:
		return fmt.Errorf("verdict %s is a dry run, so %w", v.ID, ErrNotOpen)
	case g.chains.ByID(v.ChainID) == nil:
		return fmt.Errorf("verdict %s is for chain %d, which is no longer configured, so %w", v.ID, v.ChainID, ErrNotOpen)
	}
	return nil
}

// outcome returns the newest of a verdict and those that supersede it. While
// that asks for review, it waits up to the given time for the operator.
func (g *Service) outcome(ctx context.Context, id string, wait time.Duration) (json.RawMessage, error) {
	sealed, err := g.store.Verdict(id)
	if err != nil {
		return nil, err
	}
	timeUp := time.After(wait)
	for {
		var v struct {
			ID       string
			Decision verdict.Decision
			DryRun   bool
		}
		if err := json.Unmarshal(sealed, &v); err != nil {
			return nil, err
		}
		changed := g.store.Changed()
		successor, err := g.store.Successor(v.ID)
		if err != nil {
			return nil, err
		}
		if successor != nil {
			sealed = successor
			continue
		}
		if v.Decision != verdict.Review || v.DryRun {
			return sealed, nil
		}
		select {
		case <-changed:
		case <-timeUp:
			return sealed, nil
		case <-g.closing:
			return sealed, nil
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// Status says what has become of a verdict, and whether it may still be used.
func (g *Service) Status(id string) (verdict.Status, error) { return g.store.Status(id, g.clock.Now()) }

// Revoke takes back an authorisation that has not been used, and frees what it reserved.
func (g *Service) Revoke(id string) (verdict.Status, error) {
	if _, err := g.store.Verdict(id); err != nil {
		return verdict.Status{}, err
	}
	err := g.store.UpdateLedger(g.clock.Now(), func(book *ledger.Ledger) error { return book.Revoke(id) })
	if err != nil {
		return verdict.Status{}, fmt.Errorf("verdict %s: %w", id, err)
	}
	return g.Status(id)
}

// Verdict returns a verdict as it is, its outcome if the query waits, or what has become of its transaction.
func (g *Service) Verdict(ctx context.Context, query request.VerdictQuery) (json.RawMessage, error) {
	if query.State {
		_, err := g.store.Verdict(query.ID)
		status, statusErr := g.Status(query.ID)
		if err := cmp.Or(err, statusErr); err != nil {
			return nil, err
		}
		return json.Marshal(status)
	}
	if query.Wait == nil {
		return g.store.Verdict(query.ID)
	}
	return g.outcome(ctx, query.ID, *query.Wait)
}

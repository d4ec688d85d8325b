package guard

import (
	"context"
	"time"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

// Verdict returns a verdict as it is, its outcome if the query waits, or what has become of its transaction.
func (g *Service) Verdict(ctx context.Context, query request.VerdictQuery) (json.RawMessage, error) {
	id, err := g.FullID(ctx, store.Verdicts, query.ID)
	if err != nil {
		return nil, err
	}
	if query.State {
		status, err := g.Status(id)
		if err != nil {
			return nil, err
		}
		return json.Marshal(status)
	}
	sealed, err := g.store.Verdict(id)
	if err != nil || query.Wait == nil {
		return sealed, err
	}
	return g.awaitOutcome(ctx, sealed, *query.Wait)
}

// awaitOutcome returns the newest of a verdict and those that supersede it. While
// that asks for review, it waits up to the given time for the operator.
func (g *Service) awaitOutcome(ctx context.Context, sealed json.RawMessage, wait time.Duration) (json.RawMessage, error) {
	timeUp := time.After(wait)
	for {
		var current verdict.Verdict
		if err := json.Unmarshal(sealed, &current); err != nil {
			return nil, err
		}
		// What supersedes such an approval is the answer to one retry, and only that retry's sender may sign it.
		if current.ApprovesRetry() {
			return sealed, nil
		}
		if wait > 0 && current.AsksOperator() {
			if err := g.beginWait(&current); err != nil {
				return nil, err
			}
		}
		successor, err := g.awaitSuccessor(ctx, &current, timeUp)
		if err != nil {
			return nil, err
		}
		if successor == nil {
			return sealed, nil
		}
		sealed = successor
	}
}

// beginWait keeps a review from lapsing. It refuses one that has left the queue with no answer, since that wait would never end.
func (g *Service) beginWait(review *verdict.Verdict) error {
	if err := g.store.NoteWaiting(review.ID, g.clock.Now()); err != nil {
		// A store that cannot be written to must not keep an agent from reading an answer.
		g.pipeline.Log.Warn("a wait for a review could not be noted", "id", review.ID, "err", err)
	}
	return g.requireAnswerable(review.ID)
}

// awaitSuccessor returns the verdict that supersedes another, or nil. It waits only for that of a review.
func (g *Service) awaitSuccessor(ctx context.Context, v *verdict.Verdict, timeUp <-chan time.Time) (json.RawMessage, error) {
	for {
		changed := g.store.Changed()
		successor, err := g.store.Successor(v.ID)
		if err != nil || successor != nil || v.Decision != verdict.Review || v.DryRun {
			return successor, err
		}
		select {
		case <-changed:
		case <-timeUp:
			return nil, nil
		case <-g.closing:
			return nil, nil
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// Status says what has become of a verdict, and whether it may still be used.
func (g *Service) Status(id string) (verdict.Status, error) { return g.store.Status(id, g.clock.Now()) }

package intents

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/clearwatch/clearwatch/pipeline"
	"github.com/clearwatch/clearwatch/request"
	"github.com/clearwatch/clearwatch/verdict"
)

// ErrNotOpen reports a verdict that is not waiting for the operator.
var ErrNotOpen = errors.New("it is not open for review")

// Settle gives the operator's word on a review. The request goes through the
// pipeline again, and the new verdict supersedes the old.
func (d *Desk) Settle(ctx context.Context, id string, approve bool) (json.RawMessage, error) {
	sealed, err := d.Store.Verdict(id)
	if err != nil {
		return nil, err
	}
	var v verdict.Verdict
	if err := json.Unmarshal(sealed, &v); err != nil {
		return nil, err
	}
	switch {
	case v.Decision != verdict.Review:
		return nil, fmt.Errorf("verdict %s is %s, so %w", id, v.Decision, ErrNotOpen)
	case v.Source == verdict.FromMempool || v.Source == verdict.FromBlock:
		return nil, fmt.Errorf("verdict %s is about a transaction that has been sent, so %w", id, ErrNotOpen)
	case v.DryRun:
		return nil, fmt.Errorf("verdict %s is a dry run, so %w", id, ErrNotOpen)
	case d.Chains.ByID(v.ChainID) == nil:
		return nil, fmt.Errorf("verdict %s is for chain %d, which is no longer configured, so %w", id, v.ChainID, ErrNotOpen)
	case approve && v.Wallet == nil:
		return nil, &request.Error{Cause: fmt.Errorf("verdict %s names no sender, so there is nothing that an approval could cover; ask again with from", id)}
	}
	job := &pipeline.Job{Source: verdict.ByOperator, Request: v.Request, Settles: &pipeline.Settlement{VerdictID: id, Approve: approve}}
	job.ID = jobID(ctx, fmt.Appendf(nil, "settle %s %t", id, approve))
	return d.judge(ctx, job)
}

// outcome returns the newest of a verdict and those that supersede it. While
// that asks for review, it waits up to the given time for the operator.
func (d *Desk) outcome(ctx context.Context, id string, wait time.Duration) (json.RawMessage, error) {
	sealed, err := d.Store.Verdict(id)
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
		changed := d.Store.Changed()
		successor, err := d.Store.Successor(v.ID)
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
		case <-d.Closing:
			return sealed, nil
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// Verdict returns a verdict as it is, its outcome if the query waits, or what has become of its transaction.
func (d *Desk) Verdict(ctx context.Context, query request.VerdictQuery) (json.RawMessage, error) {
	if query.State {
		_, err := d.Store.Verdict(query.ID)
		progress, progressErr := d.Store.Progress(query.ID)
		if err := cmp.Or(err, progressErr); err != nil {
			return nil, err
		}
		return json.Marshal(progress)
	}
	if query.Wait == nil {
		return d.Store.Verdict(query.ID)
	}
	return d.outcome(ctx, query.ID, *query.Wait)
}

package guard

import (
	"context"
	"errors"
	"fmt"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

// ErrNotOpen reports a verdict that is not waiting for the operator.
var ErrNotOpen = store.ErrNotOpen

// Settle gives the operator's word on a review. The request goes through the
// pipeline again, and the new verdict supersedes the old.
// The approval of a request that will be retried authorises nothing itself, and covers one retry.
func (g *Service) Settle(ctx context.Context, id string, approve bool) (json.RawMessage, error) {
	v, err := g.Settleable(id)
	if err != nil {
		return nil, err
	}
	id = v.ID
	if approve && v.Wallet == nil {
		cause := fmt.Errorf("verdict %s names no sender, so there is nothing that an approval could cover; ask again with from", id)
		return nil, &request.Error{Cause: cause}
	}
	sealed, err := g.judge(ctx, &job.Job{
		ID:      jobID(ctx, fmt.Appendf(nil, "settle %s %t", id, approve)),
		Source:  verdict.ByOperator,
		Request: v.Request,
		Agent:   v.Agent,
		Settles: &job.Settlement{VerdictID: id, Approve: approve},
	})
	if errors.Is(err, store.ErrPaused) {
		// The pipeline has marked it as a failure that is worth a retry, which it is not.
		return nil, store.ErrPaused
	}
	return sealed, err
}

// Settleable returns the verdict that a whole or a shortened id names, and says why if the operator cannot settle it.
func (g *Service) Settleable(id string) (*verdict.Verdict, error) {
	v, err := g.Stored(id)
	if err != nil {
		return nil, err
	}
	return v, g.CheckSettleable(v)
}

// CheckSettleable says why a verdict cannot be settled, or nil if it can be or has been.
func (g *Service) CheckSettleable(v *verdict.Verdict) error {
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
	return g.requireAnswerable(v.ID)
}

// requireAnswerable refuses a review that has left the queue with no later verdict to answer it.
func (g *Service) requireAnswerable(id string) error {
	status, err := g.Status(id)
	if err != nil || status.Present == verdict.IsWaiting {
		return err
	}
	successor, err := g.store.Successor(id)
	switch {
	case err != nil || successor != nil:
		return err
	case status.Present == verdict.IsLapsed:
		return fmt.Errorf("verdict %s has lapsed, so %w; if the request is still wanted, its agent must ask again", id, ErrNotOpen)
	default:
		return fmt.Errorf("verdict %s is about a transaction that has been sent, so %w", id, ErrNotOpen)
	}
}

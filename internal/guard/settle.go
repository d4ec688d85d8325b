package guard

import (
	"context"
	"errors"
	"fmt"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/store/ledger"
	"github.com/clearwatch/clearwatch/verdict"
)

// ErrNotOpen reports a verdict that is not waiting for the operator.
var ErrNotOpen = errors.New("it is not open for review")

// Settle gives the operator's word on a review. The request goes through the
// pipeline again, and the new verdict supersedes the old.
// The approval of a request that will be retried authorises nothing itself, and covers one retry.
func (g *Service) Settle(ctx context.Context, id string, approve bool) (json.RawMessage, error) {
	sealed, err := g.store.Verdict(id)
	if err != nil {
		return nil, err
	}
	var v verdict.Verdict
	if err := json.Unmarshal(sealed, &v); err != nil {
		return nil, err
	}
	if err := g.CheckSettleable(&v); err != nil {
		return nil, err
	}
	if approve && v.Wallet == nil {
		cause := fmt.Errorf("verdict %s names no sender, so there is nothing that an approval could cover; ask again with from", id)
		return nil, &request.Error{Cause: cause}
	}
	return g.judge(ctx, &job.Job{
		ID:      jobID(ctx, fmt.Appendf(nil, "settle %s %t", id, approve)),
		Source:  verdict.ByOperator,
		Request: v.Request,
		Agent:   v.Agent,
		Settles: &job.Settlement{VerdictID: id, Approve: approve},
	})
}

// CheckSettleable says why a verdict is not of a kind that the operator can settle, or nil if it is.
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
	return nil
}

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

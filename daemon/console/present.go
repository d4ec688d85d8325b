package console

import (
	"context"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/verdict"
)

// twinMemory is how long a preview warns that the same request has been made before.
const twinMemory = 24 * time.Hour

// presentState is what has become of a verdict since it was signed.
type presentState struct {
	Now      time.Time
	Status   verdict.Status
	Standing standing
	// Replacement is the verdict on the transaction that used its nonce, if there is one.
	Replacement *verdictRow
	// Twin is a verdict on the request of a preview that was no dry run, and that the operator must know of.
	Twin *verdictRow

	canBeApproved bool
}

// WasNotMade reports whether the chain has shown that the request did nothing.
func (p presentState) WasNotMade() bool {
	return p.Status.Present == verdict.IsReverted || p.Status.Present == verdict.IsReplaced
}

func mayBeSent(status verdict.Status) bool {
	switch status.Present {
	case verdict.IsPending, verdict.IsMined, verdict.IsReorged, verdict.IsConsumed:
		return true
	case verdict.IsReverted, verdict.IsReplaced, verdict.IsRevoked:
		return false
	default:
		return status.HandedOver
	}
}

// IsTwinLater reports whether the preview's request has been judged for real since.
func (v verdictView) IsTwinLater() bool { return v.Twin != nil && v.Twin.Seq > v.Seq }

// IsExpired is for a preview, which the ledger knows nothing of.
func (v verdictView) IsExpired() bool { return !v.Now.Before(v.ExpiresAt) }

func (v verdictView) mayBeSent() bool { return mayBeSent(v.Status) || v.IsTwinLater() }

func (c *Console) presentStateOf(ctx context.Context, v *verdict.Verdict) (presentState, error) {
	status, err := c.Service.Status(v.ID)
	if err != nil {
		return presentState{}, err
	}
	if v.TxHash != nil && status.State == verdict.Unseen {
		status = c.withNewsOfSigned(ctx, v, status)
	}
	now := c.Service.Now()
	present := presentState{Now: now, Status: status, Standing: standingOf(v, status, now)}
	present.canBeApproved = status.Present == verdict.IsWaiting && c.Service.CheckSettleable(v) == nil
	switch {
	case status.ReplacedBy != nil:
		present.Replacement, err = c.rowOfTransaction(ctx, v.Wallet, *status.ReplacedBy)
	case v.DryRun:
		present.Twin, err = c.twinOf(v, now)
	}
	return present, err
}

// withNewsOfSigned asks the node about a transaction that came signed. It may have been sent before it was judged, or from a
// wallet that is not watched.
func (c *Console) withNewsOfSigned(ctx context.Context, v *verdict.Verdict, status verdict.Status) verdict.Status {
	progress := c.Service.LookUp(ctx, v.ChainID, *v.TxHash, nodeWait)
	if progress.State == verdict.Unseen {
		return status
	}
	progress.VerdictID = v.ID
	status.Progress = progress
	status.Present = progress.Present()
	return status
}

func (c *Console) rowOfTransaction(ctx context.Context, wallet *common.Address, hash common.Hash) (*verdictRow, error) {
	rows, err := c.rowsOf(c.Service.Verdicts(ctx, verdict.Filter{Wallet: wallet, TxHash: &hash, Paging: verdict.Paging{Limit: 1}}))
	if len(rows.Items) == 0 {
		return nil, err
	}
	return &rows.Items[0], err
}

// twinOf returns a later verdict on a preview's request, or an earlier one under which it has been or could be sent.
func (c *Console) twinOf(preview *verdict.Verdict, now time.Time) (*verdictRow, error) {
	twin, err := c.Service.Twin(preview)
	if twin == nil {
		return nil, err
	}
	status, err := c.Service.Status(twin.ID)
	couldBeSent := mayBeSent(status) || status.Present == verdict.IsAuthorised || status.Present == verdict.IsWaiting
	isRecent := preview.CreatedAt.Sub(twin.CreatedAt) < twinMemory
	if twin.Seq > preview.Seq || couldBeSent && isRecent {
		return &verdictRow{Verdict: twin, Status: status, Standing: standingOf(twin, status, now)}, err
	}
	return nil, err
}

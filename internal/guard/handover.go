package guard

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ethereum/go-ethereum/common"
	json "github.com/go-json-experiment/json/v1"
	"github.com/google/uuid"

	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/pipeline/reconcile"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/store/ledger"
	"github.com/clearwatch/clearwatch/verdict"
)

// This file has the way from the operator's preview to a wallet: a dry run is confirmed once, and its transaction is handed over once.

// These refuse a step that a page may still offer, because it is out of date.
var (
	ErrNotConfirmable = errors.New("the preview has expired, or its request has been judged again since")
	ErrNotLive        = errors.New("the verdict authorises nothing now: it is not safe, or has expired, been used or been superseded")
)

// PreviewAgain judges the request of an earlier verdict as a dry run.
func (g *Service) PreviewAgain(ctx context.Context, v *verdict.Verdict) (json.RawMessage, error) {
	asked := v.Request
	asked.DryRun = true
	asked.WillRetry = false
	return g.judge(ctx, &job.Job{ID: uuid.Must(uuid.NewV7()).String(), Source: verdict.Intent, Request: asked})
}

// Twin returns the newest verdict on a dry run's request that is no dry run itself, or nil.
func (g *Service) Twin(preview *verdict.Verdict) (twin *verdict.Verdict, err error) {
	err = g.store.View(func(view store.View) error {
		twin, err = reconcile.Decoded(view.Newest(preview.Digest))
		return err
	})
	return twin, err
}

// CheckConfirmable says why the operator cannot have a dry run judged for real, or gives nil.
func (g *Service) CheckConfirmable(preview *verdict.Verdict) error {
	twin, err := g.Twin(preview)
	if err != nil {
		return err
	}
	isOperators := preview.DryRun && preview.Agent == ""
	isOvertaken := twin != nil && twin.Seq > preview.Seq
	if !isOperators || preview.Decision == verdict.Reject || isOvertaken || !g.clock.Now().Before(preview.ExpiresAt) {
		return ErrNotConfirmable
	}
	return nil
}

// Confirm has the request of one of the operator's dry runs judged for real. Of all the previews
// of one request that are open at a time, only one can be confirmed, so that no payment is made twice.
func (g *Service) Confirm(ctx context.Context, preview *verdict.Verdict) (*verdict.Verdict, error) {
	g.confirming.Lock()
	defer g.confirming.Unlock()
	if err := g.CheckConfirmable(preview); err != nil {
		return nil, err
	}
	asked := preview.Request
	asked.DryRun = false
	asked.WillRetry = false
	// The job goes on if the browser leaves, so the lock must last as long as the job.
	ctx = context.WithoutCancel(ctx)
	sealed, err := g.judge(ctx, &job.Job{ID: uuid.Must(uuid.NewV7()).String(), Source: verdict.Intent, Request: asked})
	if err != nil {
		return nil, err
	}
	return reconcile.Decoded(sealed)
}

// BeginHandOver notes that a wallet is about to be given the transaction of a live verdict. It succeeds only once.
func (g *Service) BeginHandOver(v *verdict.Verdict, isOnlyForWallet bool) error {
	now := g.clock.Now()
	return g.store.Update(func(tx store.Tx) error {
		status, err := tx.Status(v.ID, now)
		switch {
		case err != nil:
			return err
		case status.HandedOver:
			return store.ErrHandedOver
		case !status.Authorises || status.Present != verdict.IsAuthorised:
			return ErrNotLive
		}
		return tx.PutHandOver(store.HandOver{
			Progress: verdict.Progress{VerdictID: v.ID, State: verdict.Unseen},
			ChainID:  v.ChainID, At: now, IsOnlyForWallet: isOnlyForWallet, UnusedAt: v.Evidence.Block.Number,
		}, false)
	})
}

// FinishHandOver takes the hash under which the wallet has sent the transaction, and has that followed.
func (g *Service) FinishHandOver(verdictID string, hash common.Hash) error {
	return g.store.Update(func(tx store.Tx) error {
		handOver, err := unansweredHandOver(tx, verdictID)
		if err != nil {
			return err
		}
		handOver.State = verdict.Pending
		handOver.TxHash = &hash
		return tx.PutHandOver(*handOver, true)
	})
}

// CancelHandOver takes the wallet's word that its user has declined to sign. A verdict that was only for that wallet frees its budget.
func (g *Service) CancelHandOver(verdictID string) error {
	return g.store.Update(func(tx store.Tx) error {
		handOver, err := unansweredHandOver(tx, verdictID)
		if err != nil {
			return err
		}
		book := tx.Ledger(g.clock.Now())
		if handOver.IsOnlyForWallet {
			takeBack(book, verdictID)
		}
		return errors.Join(book.Apply(), tx.DeleteHandOver(verdictID))
	})
}

// takeBack ends an authorisation. What it reserved stays if it carries signatures, such as a Safe's, that anyone could submit.
// That fails only if the verdict has ended meanwhile, and the ledger then knows better than the wallet.
func takeBack(book *ledger.Ledger, verdictID string) {
	if authorisation := book.Authorisation(verdictID); authorisation != nil && book.NeedsOnlyItsTransaction(authorisation) {
		_ = book.Revoke(verdictID)
	} else {
		_ = book.Withdraw(verdictID)
	}
}

func unansweredHandOver(tx store.Tx, verdictID string) (*store.HandOver, error) {
	handOver, err := tx.HandOver(verdictID)
	switch {
	case err != nil:
		return nil, err
	case handOver == nil:
		return nil, fmt.Errorf("the hand-over of %s was %w", verdict.Quote(verdictID), store.ErrNotFound)
	case handOver.TxHash != nil:
		return nil, store.ErrHandedOver
	}
	return handOver, nil
}

// LookUp asks the node how far a signed transaction has got. A node that does not answer within the wait leaves it unseen.
func (g *Service) LookUp(ctx context.Context, chainID uint64, hash common.Hash, wait time.Duration) verdict.Progress {
	client := g.clients[chainID]
	if client == nil {
		return verdict.Progress{State: verdict.Unseen}
	}
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	progress, _, _ := client.LookUp(ctx, hash)
	return progress
}

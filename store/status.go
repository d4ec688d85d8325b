package store

import (
	"cmp"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/store/ledger"
	"github.com/clearwatch/clearwatch/verdict"
)

// Status returns what has become of a verdict, and whether it may still be used. Every interface asks here.
func (s *Store) Status(id string, now time.Time) (status verdict.Status, err error) {
	err = s.View(func(view View) error {
		status, err = view.Status(id, now)
		return err
	})
	return status, err
}

// Status is that of the store, within one transaction.
func (v View) Status(id string, now time.Time) (verdict.Status, error) {
	status, _, err := v.statusAndSendings(id, Verdicts.seqOf(v.bolt, id), now)
	return status, err
}

// statusAndSendings also returns the transactions that the watchers and the gate have seen for the verdict.
func (v View) statusAndSendings(id string, seq uint64, now time.Time) (verdict.Status, []Sent, error) {
	book := v.Ledger(now)
	authorisation := book.Authorisation(id)
	sendings, sendingsErr := linkedSendings(v.bolt, id)
	handOver, handOverErr := v.HandOver(id)
	status := verdict.Status{
		Progress:   progressOf(handOver.addTo(sendings), authorisation),
		Authorises: book.IsLive(authorisation),
		Successor:  v.successorOf(id),
		HandedOver: handOver != nil,
	}
	status.VerdictID = id
	if authorisation != nil {
		status.Authorisation = string(authorisation.State)
		status.Reserved = authorisation.State == ledger.Revoked && book.HasStake(authorisation)
	}
	if authorisation != nil && authorisation.EndedByPause {
		status.Authorisation = verdict.Paused
	}
	review := book.Review(id)
	if review != nil && review.State != ledger.ReviewOpen && review.State != ledger.ReviewDenied {
		status.Authorisation = string(review.State)
	}
	queued, queueErr := v.entryOf(seq, now)
	status.Queue = queued.described()
	status.Present = v.presentOf(seq, status, review)
	return status, sendings, cmp.Or(sendingsErr, handOverErr, queueErr, book.Err())
}

// progressOf goes by the transactions that were seen for a verdict. The ledger may know better
// where another transaction used the nonce of the verdict's request.
func progressOf(sendings []Sent, authorisation *ledger.Authorisation) verdict.Progress {
	progress := verdict.Progress{State: verdict.Unseen}
	if len(sendings) > 0 {
		progress = slices.MaxFunc(sendings, compareSendings).Progress
	}
	if authorisation != nil && authorisation.State == ledger.Reverted && progress.State == verdict.Mined {
		// A Safe transaction or a user operation can fail inside a transaction that succeeds.
		progress.Failed = true
	}
	if authorisation == nil || authorisation.Ending == nil || progress.State == verdict.Mined {
		return progress
	}
	ending := authorisation.Ending
	switch {
	case authorisation.State == ledger.Replaced:
		progress.State = verdict.Replaced
		progress.ReplacedBy = &ending.TxHash
	case len(authorisation.Parts) == 0:
		progress = verdict.Progress{
			State:  verdict.Mined,
			TxHash: &ending.TxHash,
			Block:  &ending.Block,
			Failed: authorisation.State == ledger.Reverted,
		}
	}
	return progress
}

// compareSendings ranks highest the transaction that best speaks for a verdict: the one with
// the last nonce, then the one that has got furthest, and then the one that pays most.
func compareSendings(a, b Sent) int {
	order := []verdict.State{verdict.Replaced, verdict.Reorged, verdict.Pending, verdict.Mined}
	return cmp.Or(
		cmp.Compare(a.Nonce, b.Nonce),
		cmp.Compare(slices.Index(order, a.State), slices.Index(order, b.State)),
		compareBids(a, b),
	)
}

// Budgets returns the usage of each of an account's budgets against which something counts.
func (s *Store) Budgets(account common.Address, now time.Time) (list []ledger.Usage, err error) {
	err = s.View(func(v View) error {
		book := v.Ledger(now)
		list = book.Budgets(account)
		return book.Err()
	})
	return list, err
}

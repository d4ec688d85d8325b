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
	err = s.View(func(v View) error {
		book := v.Ledger(now)
		a := book.Authorisation(id)
		sendings, err := uses(v.bolt, id)
		status = verdict.Status{Progress: progressOf(sendings, a), Authorises: a.Usable(now)}
		status.VerdictID = id
		if a != nil {
			status.Authorisation = string(a.State)
		}
		return cmp.Or(err, book.Err())
	})
	return status, err
}

// progressOf goes by the transactions that were seen for a verdict. Of several it takes the one
// with the last nonce and, of those, one that was not replaced. The ledger may know better
// where another transaction used the nonce of the verdict's request.
func progressOf(sendings []Sent, a *ledger.Authorisation) verdict.Progress {
	progress := verdict.Progress{State: verdict.Unseen}
	if len(sendings) > 0 {
		order := []verdict.State{verdict.Replaced, verdict.Reorged, verdict.Pending, verdict.Mined}
		progress = slices.MaxFunc(sendings, func(a, b Sent) int {
			return cmp.Or(cmp.Compare(a.Nonce, b.Nonce), slices.Index(order, a.State)-slices.Index(order, b.State), a.bid().Cmp(b.bid()))
		}).Progress
	}
	switch {
	case a == nil || a.Ending == nil || progress.State == verdict.Mined:
	case a.State == ledger.Replaced:
		progress.State, progress.ReplacedBy = verdict.Replaced, &a.Ending.TxHash
	case len(a.Parts) == 0:
		progress = verdict.Progress{State: verdict.Mined, TxHash: &a.Ending.TxHash, Block: &a.Ending.Block, Failed: a.State == ledger.Reverted}
	}
	return progress
}

// Budgets returns those of an account against which something counts.
func (s *Store) Budgets(account common.Address, now time.Time) (list []ledger.Usage, err error) {
	err = s.View(func(v View) error {
		book := v.Ledger(now)
		list = book.Budgets(account)
		return book.Err()
	})
	return list, err
}

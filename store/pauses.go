package store

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/verdict"
)

// ErrPaused refuses the approval of a request that a pause stops. The review stays open.
var ErrPaused = errors.New("a wallet in the request is paused, so nothing was approved: resume it first")

// Pauses returns the pauses in force.
func (s *Store) Pauses() (pauses verdict.Pauses, err error) {
	err = s.View(func(view View) error {
		book := view.Ledger(time.Time{})
		pauses = book.Pauses()
		return book.Err()
	})
	return pauses, err
}

// Pause stops the wallet that an alert names, or all if it names none, and raises that alert.
// It does nothing if that pause is in force, or if the alert has been raised before, so one event pauses once.
func (tx Tx) Pause(alert verdict.Alert, by string) error {
	if tx.HasAlert(alert.ID) {
		return nil
	}
	alert.Remedy = verdict.ResumeOf(alert.Wallet).Words()
	book := tx.Ledger(alert.CreatedAt)
	before := slices.Clone(book.Pauses())
	if !book.Pause(verdict.Pause{Wallet: alert.Wallet, Since: alert.CreatedAt, By: by, AlertID: alert.ID}) {
		return book.Err()
	}
	return cmp.Or(book.Apply(), tx.AddAlert(alert), tx.resolveEnded(before, book.Pauses(), alert.CreatedAt))
}

// PauseAfter is a Pause that a critical alert about a wallet has set off. The event names what happened, as that of an alert does.
func (tx Tx) PauseAfter(event string, cause verdict.Alert) error {
	message := "The wallet has been paused, because of this: " + cause.Message
	alert := verdict.NewAlert("pause after "+event, verdict.AlertWalletPaused, verdict.Critical, cause.ChainID, message)
	alert.CreatedAt = cause.CreatedAt
	alert.Wallet = cause.Wallet
	alert.VerdictID = cause.VerdictID
	return tx.Pause(alert, "the setting pause_on, after "+string(cause.Code))
}

// Resume lets one wallet go on, or all if it is nil. If any was paused, it raises the alert.
func (tx Tx) Resume(wallet *common.Address, alert verdict.Alert) error {
	book := tx.Ledger(alert.CreatedAt)
	before := slices.Clone(book.Pauses())
	if !book.Resume(wallet) {
		return book.Err()
	}
	return cmp.Or(book.Apply(), tx.AddAlert(alert), tx.resolveEnded(before, book.Pauses(), alert.CreatedAt))
}

// resolveEnded resolves the alerts of the pauses that are no longer in force.
func (tx Tx) resolveEnded(before, after verdict.Pauses, now time.Time) (err error) {
	for _, pause := range before {
		if !slices.ContainsFunc(after, func(other verdict.Pause) bool { return other.AlertID == pause.AlertID }) {
			err = errors.Join(err, tx.ResolveAlert(pause.AlertID, now))
		}
	}
	return err
}

package ledger

import (
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
)

// A key's pool shows what it has sent that is not mined yet. A Safe has no pool, and its execution is booked only once it can go
// through. So the ledger notes each nonce under which one is outstanding: it waits, or has reverted and can be submitted again.
// That execution may carry out any earlier verdict that names no nonce, so none of those lapses until the nonce is used.

// outstanding is the nonce of something that an account has signed, and when that was first seen.
type outstanding struct {
	Nonce chain.Nonce `json:"nonce"`
	At    time.Time   `json:"at"`
}

// NoteOutstanding keeps an account's unbound reservations until the nonce is used under which a hash was signed.
// Anyone can submit that signature again, so only its first sighting counts. No later verdict can have led to it.
func (l *Ledger) NoteOutstanding(chainID uint64, account common.Address, nonce chain.Nonce, signed common.Hash) {
	key := outstandingKey(chainID, account, signed)
	if l.get(key, new(outstanding)) {
		return
	}
	l.pruneOutstanding(chainID, account)
	l.put(key, outstanding{Nonce: nonce, At: l.now})
}

// pruneOutstanding drops the notes that are older than every unbound reservation, also any that a reorganisation could bring back.
func (l *Ledger) pruneOutstanding(chainID uint64, account common.Address) {
	oldest := l.now
	for a := range l.Unbound(chainID, account) {
		r := l.reservation(unboundReservationKey(chainID, a.ID))
		if r != nil && r.CreatedAt.Before(oldest) {
			oldest = r.CreatedAt
		}
	}
	for key := range l.keys(outstandingPrefix(chainID, account)) {
		var note outstanding
		if l.get(key, &note) && oldest.Sub(note.At) > journalLifetime {
			l.delete(key)
		}
	}
}

// OutstandingChecks returns the questions that must each show a nonce used before a reservation can end.
func (l *Ledger) OutstandingChecks(r *Reservation) []chain.UseCheck {
	if !r.IsUnbound() {
		return nil
	}
	var checks []chain.UseCheck
	for key := range l.keys(outstandingPrefix(r.ChainID, r.Account)) {
		var note outstanding
		if l.get(key, &note) && !note.At.Before(r.CreatedAt) {
			checks = append(checks, note.Nonce.Checks()...)
		}
	}
	return checks
}

// mayBeOutstanding reports whether something that may carry out an unbound reservation's request can still be mined after a block.
func (l *Ledger) mayBeOutstanding(r *Reservation, evidence Evidence) bool {
	return slices.ContainsFunc(l.OutstandingChecks(r), func(check chain.UseCheck) bool {
		return !evidence.Answers.Use([]chain.UseCheck{check}).Finished
	})
}

package ledger

import (
	"slices"
	"time"

	"github.com/clearwatch/clearwatch/verdict"
)

// Reorganise undoes all that the blocks from firstBlock on had shown, the latest block first.
// Their reservations come back, as their signatures can be used again.
func (l *Ledger) Reorganise(chainID, firstBlock uint64) {
	firstKey := journalKey(chainID, firstBlock, "")
	keys := slices.Collect(l.keysFrom(journalPrefix(chainID), firstKey))
	l.undoAll(l.takeEntries(keys), firstBlock)
}

// takeEntries removes some entries from the journal, and returns them.
func (l *Ledger) takeEntries(keys []Key) []*journalEntry {
	var entries []*journalEntry
	for _, key := range keys {
		entry := new(journalEntry)
		l.get(key, entry)
		l.delete(key)
		entries = append(entries, entry)
	}
	return entries
}

// undoAll plays entries backwards. Presumptions come last, because another entry of their block may have ended their reservation.
func (l *Ledger) undoAll(entries []*journalEntry, firstBlock uint64) {
	for _, entry := range slices.Backward(entries) {
		l.undo(entry, firstBlock)
	}
	for _, entry := range entries {
		for _, before := range entry.Presumed {
			l.undoPresumption(before, firstBlock)
		}
	}
}

// undoPresumption gives a reservation back its draws on loans. One that a block on the chain has ended since stays ended.
func (l *Ledger) undoPresumption(before Reservation, firstBlock uint64) {
	r := l.reservation(before.Key)
	if r == nil {
		return
	}
	if !r.Standing {
		r.Holds = larger(r.Holds, before.Holds)
	}
	r.CountsUntil = time.Time{}
	r.Fall = nil
	r.LastBlock = min(r.LastBlock, firstBlock)
	l.putReservation(r)
}

func (l *Ledger) undo(entry *journalEntry, firstBlock uint64) {
	for _, key := range entry.Spent {
		l.unspend(key)
	}
	for _, holds := range entry.Kept {
		l.undoKeeping(holds)
	}
	for _, ended := range entry.Ended {
		l.restoreReservation(ended, firstBlock)
	}
	for verdictID, state := range entry.States {
		l.restoreState(verdictID, state)
	}
	for _, claim := range entry.Claims {
		l.restoreClaim(claim)
	}
}

// undoKeeping takes an allowance out of its standing reservation, since that of its signature comes back and holds it again.
// If it stayed, it would pass for given, and so explain an older allowance that the ledger never counted.
func (l *Ledger) undoKeeping(holds []Hold) {
	standing := l.reservation(standingReservationKey(holds[0]))
	if standing == nil {
		return
	}
	if standing.Holds[0].Amount.Cmp(holds[0].Amount) <= 0 {
		l.deleteReservation(standing.Key)
		return
	}
	standing.Holds = combine(standing.Holds, holds, verdict.Amount.Minus)
	l.putReservation(standing)
}

// restoreReservation brings back a reservation, and joins it to any rival that was made since it ended.
func (l *Ledger) restoreReservation(ended endedReservation, firstBlock uint64) {
	r := &ended.Reservation
	// A presumption of use may rest on a block that is gone, and the new chain may be shorter than the old one.
	r.CountsUntil = time.Time{}
	r.Fall = nil
	r.LastBlock = min(r.LastBlock, firstBlock)
	l.reserve(r)
	for _, verdictID := range ended.Members {
		l.addMember(r.Key, verdictID)
	}
}

func (l *Ledger) restoreState(verdictID string, state State) {
	a := l.Authorisation(verdictID)
	if a == nil {
		return
	}
	if a.isInBlock() {
		// The block made its signature public, so it is sent now, whatever it was before.
		state = Sent
	}
	a.State = state
	a.Ending = nil
	l.putAuthorisation(a)
}

package ledger

import (
	"slices"
	"time"
)

// journalLifetime is far longer than any reorganisation.
const journalLifetime = 2 * Day

// journalEntry is all that one piece of evidence from one block changed, kept so that a reorganisation can undo it.
// Mine, Observe and Draw each open one, make their changes through the methods that take it, and close it.
type journalEntry struct {
	key     Key
	chainID uint64

	At time.Time `json:"at"`
	// Ended has the reservations that were ended or lowered, as they were before.
	Ended []endedReservation `json:"ended,omitempty"`
	// Kept has the holds that each of their allowances added to a standing reservation.
	Kept [][]Hold `json:"kept,omitempty"`
	// Presumed has the reservations that were presumed used, or whose allowance was seen to fall, as they were before.
	Presumed []Reservation `json:"presumed,omitempty"`
	// Spent has the keys of the holds that were added to spentTable.
	Spent []Key `json:"spent,omitempty"`
	// States has the state that each changed authorisation had before, by its verdict's id.
	States map[string]State `json:"states,omitempty"`
	// Claims has the claims that were drawn on, as they were before.
	Claims []Claim `json:"claims,omitempty"`
}

// endedReservation is a reservation as it was before it was ended or lowered.
type endedReservation struct {
	Reservation
	Members []string `json:"members,omitempty"` // verdict ids
}

func (e *journalEntry) isEmpty() bool {
	return len(e.Ended) == 0 && len(e.Presumed) == 0 && len(e.Spent) == 0 && len(e.States) == 0 && len(e.Claims) == 0
}

// openEntry returns a block's entry of that name. It is a new and empty one, unless one exists already.
func (l *Ledger) openEntry(chainID, block uint64, name string) (entry *journalEntry, exists bool) {
	entry = &journalEntry{key: journalKey(chainID, block, name), chainID: chainID, At: l.now, States: map[string]State{}}
	exists = l.get(entry.key, entry)
	return entry, exists
}

// closeEntry stores an entry, if it changed anything.
func (l *Ledger) closeEntry(entry *journalEntry) {
	if entry.isEmpty() {
		return
	}
	l.put(entry.key, entry)
	l.pruneJournal(entry.chainID)
}

// pruneJournal drops a few of a chain's entries that are too old to be undone.
func (l *Ledger) pruneJournal(chainID uint64) {
	// Each new entry drops more than one, so that the old ones go faster than new ones come.
	const maxDropped = 2
	dropped := 0
	for key := range l.keys(journalPrefix(chainID)) {
		var oldest struct{ At time.Time }
		l.get(key, &oldest)
		if dropped == maxDropped || l.now.Sub(oldest.At) < journalLifetime {
			return
		}
		l.delete(key)
		dropped++
	}
}

// endReservation removes a reservation on the evidence of a block. It returns the members, for the caller to give them a state.
func (l *Ledger) endReservation(entry *journalEntry, r *Reservation) []*Authorisation {
	members := slices.Collect(l.members(r.Key))
	ended := endedReservation{Reservation: *r}
	for _, member := range members {
		ended.Members = append(ended.Members, member.ID)
		l.removeMember(r.Key, member.ID)
	}
	entry.Ended = append(entry.Ended, ended)
	l.deleteReservation(r.Key)
	return members
}

// setState changes the state of an authorisation on the evidence of a block.
func (l *Ledger) setState(entry *journalEntry, a *Authorisation, state State, ending *MinedTx) {
	// If one entry changes a state twice, a reorganisation must bring back the state from before both.
	if _, isNoted := entry.States[a.ID]; !isNoted {
		entry.States[a.ID] = a.State
	}
	a.State = state
	a.Ending = ending
	l.putAuthorisation(a)
}

// spendAll counts holds as spent, on the evidence of a block, for a Day from now.
// That never ends sooner than a Day from their block, whatever the chain's clock says.
func (l *Ledger) spendAll(entry *journalEntry, holds []Hold) {
	for _, hold := range holds {
		l.spendOnEvidence(entry, hold, l.now.Add(Day))
		l.spendDollars(entry, hold, Daily, l.now.Add(Day))
		l.spendDollars(entry, hold, Weekly, l.now.Add(Week))
	}
}

func (l *Ledger) spendOnEvidence(entry *journalEntry, hold Hold, until time.Time) {
	l.forgetOldSpending(hold.Budget)
	uniqueName := string(entry.key) + numberPart(uint64(len(entry.Spent)))
	entry.Spent = append(entry.Spent, l.spend(hold, until, uniqueName))
}

package ledger

import (
	"slices"
	"time"

	"github.com/clearwatch/clearwatch/verdict"
)

// entryLifetime is far longer than any reorganisation, and than what an entry spent goes on counting.
const entryLifetime = 2 * Day

// entry is all that one piece of evidence from one block changed, kept so that a reorganisation can undo it.
type entry struct {
	key     string
	chainID uint64

	At     time.Time        `json:"at"`
	Ended  []ended          `json:"ended,omitempty"`
	Spent  [][]byte         `json:"spent,omitempty"`  // keys of spentTable
	States map[string]State `json:"states,omitempty"` // as they were, by verdict id
	Claims []Claim          `json:"claims,omitempty"` // as they were
}

// ended is a reservation as it was before it was ended or lowered.
type ended struct {
	Reservation
	Members []string `json:"members,omitempty"`
}

func (l *Ledger) openEntry(chainID, block uint64, name string) (_ *entry, exists bool) {
	e := &entry{key: entriesTable + numberKey(chainID) + numberKey(block) + name, chainID: chainID, At: l.now, States: map[string]State{}}
	return e, l.get(e.key, e)
}

// closeEntry stores an entry that changed something, and drops some that are too old to be undone.
func (l *Ledger) closeEntry(e *entry) {
	if len(e.Ended)+len(e.Spent)+len(e.States)+len(e.Claims) == 0 {
		return
	}
	l.put(e.key, e)
	const mostDropped = 2 // more than one, so that the old ones go faster than new ones come
	dropped := 0
	for key := range l.keys(entriesTable + numberKey(e.chainID)) {
		var old struct{ At time.Time }
		l.get(key, &old)
		if dropped == mostDropped || l.now.Sub(old.At) < entryLifetime {
			return
		}
		l.delete(key)
		dropped++
	}
}

// end removes a reservation, and returns the authorisations that had a stake in it.
func (l *Ledger) end(e *entry, r *Reservation) []*Authorisation {
	key := string(r.Key)
	members := slices.Collect(l.members(key))
	record := ended{Reservation: *r}
	for _, member := range members {
		record.Members = append(record.Members, member.ID)
		l.delete(memberKey(key, member.ID))
	}
	e.Ended = append(e.Ended, record)
	l.replace(key, nil)
	return members
}

// lowerAllowance leaves a standing reservation with a smaller amount.
func (l *Ledger) lowerAllowance(e *entry, r *Reservation, amount verdict.Amount) {
	e.Ended = append(e.Ended, ended{Reservation: *r})
	lowered, hold := *r, r.Holds[0]
	hold.Amount = amount
	lowered.Holds, lowered.Fall, lowered.LookAt = []Hold{hold}, nil, l.nextLook(r)
	l.replace(string(r.Key), &lowered)
}

// conclude changes the state of an authorisation on the evidence of a block.
func (l *Ledger) conclude(e *entry, a *Authorisation, state State, ending *Carrier) {
	if _, noted := e.States[a.ID]; !noted {
		e.States[a.ID] = a.State
	}
	a.State, a.Ending = state, ending
	l.putAuthorisation(a)
}

// spendAll counts holds for a Day from now. That is never sooner than a Day from their block, whatever the chain's clock says.
func (l *Ledger) spendAll(e *entry, holds []Hold) {
	for _, hold := range holds {
		l.forgetSpent(hold.Budget)
		key := l.spend(hold, l.now.Add(Day), e.key+numberKey(uint64(len(e.Spent))))
		e.Spent = append(e.Spent, []byte(key))
	}
}

// Reorganise undoes all that the blocks from a number on had shown. Their reservations come back, as their signatures can be used again.
func (l *Ledger) Reorganise(chainID, from uint64) {
	prefix := entriesTable + numberKey(chainID)
	keys := slices.Collect(l.keysFrom(prefix, prefix+numberKey(from)))
	for _, key := range slices.Backward(keys) {
		var e entry
		l.get(key, &e)
		l.undo(&e, from)
		l.delete(key)
	}
}

func (l *Ledger) undo(e *entry, from uint64) {
	for _, key := range e.Spent {
		l.unspend(string(key))
	}
	for _, record := range e.Ended {
		r := &record.Reservation
		r.CountsUntil = time.Time{}
		r.LastBlock = min(r.LastBlock, from)
		l.reserve(r)
		for _, id := range record.Members {
			l.mark(memberKey(string(r.Key), id))
		}
	}
	for id, state := range e.States {
		a := l.Authorisation(id)
		if a == nil {
			continue
		}
		if a.State == Mined || a.State == Reverted {
			state = Sent // its signature is public now
		}
		a.State, a.Ending = state, nil
		l.putAuthorisation(a)
	}
	for _, claim := range e.Claims {
		l.restoreClaim(claim)
	}
}

package ledger

import (
	"maps"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/verdict"
)

// Reservation is terms that still count against budgets. It is one of three kinds:
// under a nonce if it has a Nonce, standing if Standing is set, and otherwise unbound.
type Reservation struct {
	Key     Key    `json:"key"`
	ChainID uint64 `json:"chainId"`
	Terms
	// Standing marks an allowance that has been given. That is then the first hold, and any other is its Backing.
	// It ends when the chain shows the allowance gone.
	Standing bool `json:"standing,omitzero"`
	// AllSent is set once each call of an unbound batch has been seen sent. The reservation then need not wait for its deadline.
	AllSent bool `json:"allSent,omitzero"`
	// Fall is set if a standing allowance has fallen, and no watcher has booked what was taken.
	Fall *Fall `json:"fall,omitempty"`
	// SentHolds is the part of Holds that is known to be signed, which no revocation can take back.
	SentHolds []Hold `json:"sentHolds,omitempty"`

	CreatedAt time.Time `json:"createdAt"`
	// FirstBlock is the block at which the reservation was made, or zero if that is not known.
	// A watcher can vouch for the reservation only if it has read every block since.
	FirstBlock uint64 `json:"firstBlock"`
	// LastBlock is the block at which it was last added to, or presumed used. An earlier block cannot show that it is dead.
	LastBlock uint64 `json:"lastBlock"`
	// CountsUntil is set once it is presumed used: it may have been, and no watcher booked what left.
	// The reservation then stands in for what left, until that time.
	CountsUntil time.Time `json:"countsUntil,omitzero"`
	// LookAt is when to ask the chain about it next.
	LookAt time.Time `json:"lookAt"`
}

// Fall is how far an allowance was seen to have fallen, and when.
type Fall struct {
	To verdict.Amount `json:"to"`
	At time.Time      `json:"at"`
}

// IsUnbound reports whether the reservation is that of a transaction that names no nonce.
func (r *Reservation) IsUnbound() bool {
	return r.Nonce == nil && !r.Standing
}

// VerdictID returns the id of the verdict under which an unbound reservation is filed.
func (r *Reservation) VerdictID() string {
	return string(r.Key[len(unboundReservationKey(r.ChainID, "")):])
}

// IsPresumedUsed reports whether the reservation stands in for what may have left unseen.
func (r *Reservation) IsPresumedUsed() bool {
	return !r.CountsUntil.IsZero()
}

// isAdopted reports whether Adopt has presumed a use with no evidence.
// Any other presumption rests on a block that showed the signature dead.
func (r *Reservation) isAdopted() bool {
	return r.IsPresumedUsed() && r.FirstBlock == 0
}

// newReservation makes a record of terms that hold at a block. It stores nothing.
func (l *Ledger) newReservation(key Key, chainID, block uint64, terms Terms) *Reservation {
	terms.Holds = merged(terms.Holds)
	return &Reservation{Key: key, ChainID: chainID, Terms: terms, CreatedAt: l.now, FirstBlock: block, LastBlock: block}
}

// reservation returns nil if there is none under the key.
func (l *Ledger) reservation(key Key) *Reservation {
	r := new(Reservation)
	if !l.get(key, r) {
		return nil
	}
	return r
}

// putReservation stores a reservation in the place of any that has its key.
// Only it and deleteReservation write reservations, so the totals and the schedule always match the records.
func (l *Ledger) putReservation(r *Reservation) {
	l.deleteReservation(r.Key)
	l.put(r.Key, r)
	l.putIndexKey(scheduleKey(r))
	for _, hold := range r.Holds {
		l.addToTotal(hold, reservedTotal(hold))
	}
}

// deleteReservation frees what a reservation holds. It leaves the index of its members to the caller.
func (l *Ledger) deleteReservation(key Key) {
	stored := l.reservation(key)
	if stored == nil {
		return
	}
	l.delete(key)
	l.delete(scheduleKey(stored))
	for _, hold := range stored.Holds {
		l.addToTotal(hold, reservedTotal(hold).negated())
	}
}

// reserve adds a reservation, or joins it to the rival that has its key.
func (l *Ledger) reserve(r *Reservation) {
	joined := *r
	if rival := l.reservation(r.Key); rival != nil {
		joined = joinRivals(rival, r)
	}
	joined.LookAt = l.nextLook(&joined)
	l.putReservation(&joined)
}

// joinRivals returns the worst case of two reservations, of which only one can take effect.
// The fields that are not set here come from the newer one, so joining drops an earlier presumption of use.
func joinRivals(older, newer *Reservation) Reservation {
	joined := *newer
	joined.Holds = larger(older.Holds, newer.Holds)
	joined.SentHolds = larger(older.SentHolds, newer.SentHolds)
	joined.Unlogged = largerByDigest(older.Unlogged, newer.Unlogged)
	joined.Deadline = laterDeadline(older.Deadline, newer.Deadline)
	joined.Recognisable = older.Recognisable && newer.Recognisable
	joined.OwnFundsOnly = older.OwnFundsOnly && newer.OwnFundsOnly
	joined.GivesUnlimited = older.GivesUnlimited || newer.GivesUnlimited
	joined.CreatedAt = older.CreatedAt
	joined.FirstBlock = min(older.FirstBlock, newer.FirstBlock)
	joined.LastBlock = max(older.LastBlock, newer.LastBlock)
	if len(newer.Checks) == 0 {
		joined.Checks = older.Checks
	}
	return joined
}

func largerByDigest(a, b map[common.Hash][]Hold) map[common.Hash][]Hold {
	joined := map[common.Hash][]Hold{}
	maps.Copy(joined, a)
	for digest, holds := range b {
		joined[digest] = larger(joined[digest], holds)
	}
	return joined
}

// laterDeadline takes the zero time to mean never.
func laterDeadline(a, b time.Time) time.Time {
	if a.IsZero() || b.IsZero() {
		return time.Time{}
	}
	if b.After(a) {
		return b
	}
	return a
}

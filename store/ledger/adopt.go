package ledger

import (
	"time"
)

// Adopt takes over an authorisation from a store of an earlier format, in the state that it has reached.
//
// That format did not record whether a reservation's nonce was used. So each of the terms counts
// until the given time, as it did there, and beyond it only if the chain shows that it is still unused.
// An authorisation with no digests stands for a transaction that no verdict authorised.
func (l *Ledger) Adopt(a Authorisation, terms []Terms, until time.Time) {
	for _, t := range terms {
		key := ownKey(a.ChainID, a.ID)
		if t.Nonce != nil {
			key = nonceKey(a.ChainID, *t.Nonce)
		}
		r := l.newReservation(key, a.ChainID, 0, t)
		r.CountsUntil = until
		if a.State != Authorised && a.State != Superseded {
			r.SentHolds = r.Holds
		}
		l.reserve(r)
		a.Stakes = append(a.Stakes, Stake{Reservation: r.Key, Holds: r.Holds})
	}
	if len(a.Digests) == 0 {
		return
	}
	for _, stake := range a.Stakes {
		l.mark(memberKey(string(stake.Reservation), a.ID))
	}
	if a.State == Sent {
		for _, use := range a.Uses {
			l.mark(memberKey(nonceKey(a.ChainID, use.Nonce), a.ID))
		}
	}
	l.putAuthorisation(&a)
	l.index(&a)
}

// AdoptSpent takes over an outflow that counts until a time. The name tells it apart from others.
func (l *Ledger) AdoptSpent(hold Hold, until time.Time, name string) { l.spend(hold, until, name) }

package ledger

import (
	"time"
)

// Adopt takes over an authorisation from a store of an earlier format, in the state that it has reached.
//
// That format did not record whether a reservation's nonce was used. So each of the terms counts
// until the given time, as it did there, and beyond it only if the chain shows that it is still unused.
// An authorisation with no digests stands for a transaction that no verdict authorised, and only its terms are kept.
func (l *Ledger) Adopt(a Authorisation, allTerms []Terms, until time.Time) {
	const unknownBlock = 0
	wasSent := a.State != Authorised && a.State != Superseded
	for _, terms := range allTerms {
		r := l.newReservation(terms.reservationKey(a.ChainID, a.ID), a.ChainID, unknownBlock, terms)
		r.CountsUntil = until
		if wasSent {
			r.SentHolds = r.Holds
		}
		l.reserve(r)
		a.Stakes = append(a.Stakes, Stake{Reservation: r.Key, Holds: r.Holds})
	}
	if len(a.Digests) == 0 {
		return
	}
	for _, stake := range a.Stakes {
		l.addMember(stake.Reservation, a.ID)
	}
	if a.State == Sent {
		for _, use := range a.Uses {
			l.addMember(nonceReservationKey(a.ChainID, use.Nonce), a.ID)
		}
	}
	l.putAuthorisation(&a)
	l.indexDigests(&a)
}

// AdoptSpent takes over an outflow that counts until a time. The name tells it apart from others.
func (l *Ledger) AdoptSpent(hold Hold, until time.Time, name string) {
	l.spend(hold, until, name)
}

package ledger

import (
	"slices"
	"time"
)

// A transaction does not say which verdict it uses, if several that name no nonce allow it. It takes the reservation of one.
// If the wallet has really used another, it can still use that one, so what stays reserved must be enough for either.

// prolongStandIns keeps the unbound reservations of a sending's stand-ins until the verdict that it uses expires.
func (l *Ledger) prolongStandIns(sending Sending, until time.Time) {
	for _, id := range sending.StandIns {
		r := l.reservation(unboundReservationKey(sending.ChainID, id))
		if r == nil || !r.Deadline.Before(until) {
			continue
		}
		r.Deadline = until
		r.LookAt = l.nextLook(r)
		l.putReservation(r)
	}
}

// MayHideUse reports whether an authorisation's unbound reservation may be all that counts a transaction which was watched.
// That is so if a watcher need not recognise the transaction, and its receipt would not show all that it cost.
func (l *Ledger) MayHideUse(a *Authorisation) bool {
	r := l.reservation(unboundReservationKey(a.ChainID, a.ID))
	return r != nil && !l.movesWhenSeen(r) && len(unloggedPart(r.Holds)) > 0
}

// keepHigherFee leaves reserved the part of an authorisation's fee that the other verdicts could not stand in for.
// No digest covers the fee, so a cheap transaction can take the reservation of a costly one. taken is that reservation as it was.
func (l *Ledger) keepHigherFee(a *Authorisation, taken *Reservation, otherIDs []string) {
	var excess []Hold
	for _, id := range otherIDs {
		reserved := l.reservation(unboundReservationKey(a.ChainID, id))
		if id == a.ID || reserved == nil {
			continue
		}
		// The fee of a longer batch may all be for its other calls.
		other := l.Authorisation(id)
		if len(other.Parts) > 1 && !slices.ContainsFunc(a.Digests, other.IsWhole) {
			reserved.Holds = nil
		}
		excess = larger(excess, subtractLogged(onlyFees(taken.Holds), reserved.Holds))
	}
	if len(excess) == 0 {
		return
	}
	rest := l.reservation(taken.Key)
	if rest == nil {
		rest = taken
		rest.Holds = nil
		l.addMember(rest.Key, a.ID)
	}
	rest.Holds = larger(rest.Holds, excess)
	l.putReservation(rest)
}

package ledger

import (
	"slices"
	"time"

	"github.com/clearwatch/clearwatch/verdict"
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

// keepExcess leaves reserved the part of an authorisation's holds that the other verdicts could not stand in for.
// Like verdicts need not reserve the same, because no digest covers the fee or the state in which a call was run.
// So a cheap transaction can take the reservation of a costly one. taken is that reservation as it was.
func (l *Ledger) keepExcess(a *Authorisation, taken *Reservation, sending Sending) {
	var excess []Hold
	for _, id := range sending.Others {
		reserved := l.reservation(unboundReservationKey(a.ChainID, id))
		if id == a.ID || reserved == nil {
			continue
		}
		// A longer batch is sure to hold only the call's share. The rest, and all of its fee, may be for its other calls.
		if l.Authorisation(id).hasCallsBeside(a) {
			reserved.Holds = withoutFees(sending.share())
		}
		excess = larger(excess, combine(taken.Holds, reserved.Holds, verdict.Amount.Minus))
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

// doubtLargerPayouts keeps the other verdicts from lapsing as unused, if they let more leave unlogged than an authorisation does.
// Its transaction counts at that authorisation's unlogged part, although it may be theirs and have cost what they reserved.
func (l *Ledger) doubtLargerPayouts(a *Authorisation, otherIDs []string) {
	var staked []Hold
	for _, stake := range a.Stakes {
		staked = sum(staked, unloggedPart(stake.Holds))
	}
	for _, id := range otherIDs {
		reserved := l.reservation(unboundReservationKey(a.ChainID, id))
		if id == a.ID || reserved == nil {
			continue
		}
		counted := staked
		if a.hasCallsBeside(l.Authorisation(id)) {
			counted = nil
		}
		uncounted := combine(unloggedPart(reserved.Holds), counted, verdict.Amount.Minus)
		if len(uncounted) > 0 {
			reserved.Recognisable = false
			l.putReservation(reserved)
		}
	}
}

// hasCallsBeside reports whether an authorisation is a batch that may have reserved for calls which a like one lacks.
func (a *Authorisation) hasCallsBeside(like *Authorisation) bool {
	return len(a.Parts) > 1 && !slices.ContainsFunc(like.Digests, a.IsWhole)
}

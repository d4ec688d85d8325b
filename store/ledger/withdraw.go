package ledger

import (
	"errors"
	"slices"

	"github.com/clearwatch/clearwatch/internal/chain"
)

// Errors of Revoke.
var (
	ErrNotAuthorised = errors.New("it authorised nothing")
	ErrNotRevocable  = errors.New("only an authorisation that has not been used or ended can be revoked")
)

// Supersede ends the use of a verdict that a later one replaces. Its reservation stays, as the wallet may have signed already.
// What supersedes the approval of a retry is that retry, which uses it up.
func (l *Ledger) Supersede(verdictID string) {
	l.endReview(verdictID, ReviewUsed)
	a := l.Authorisation(verdictID)
	if a != nil && a.State == Authorised {
		a.State = Superseded
		l.putAuthorisation(a)
	}
}

// FreeSuperseded frees the unbound reservation of a superseded verdict, so that the operator's approval of the same request can take its
// place. A reservation under a nonce needs no freeing, because the approval joins it as a rival.
func (l *Ledger) FreeSuperseded(verdictID string) {
	a := l.Authorisation(verdictID)
	if a == nil || a.State != Superseded {
		return
	}
	if !l.standsInForLater(a, unboundReservationKey(a.ChainID, a.ID)) {
		l.dropUnbound(a)
	}
}

// Withdraw takes back an unused authorisation, and leaves it reserved, as the wallet may have signed already.
// It also takes back the operator's decision on a [Review].
func (l *Ledger) Withdraw(verdictID string) error {
	a := l.Authorisation(verdictID)
	if a == nil {
		return l.revokeDecision(verdictID)
	}
	if !a.isUnused() {
		return ErrNotRevocable
	}
	a.State = Revoked
	l.putAuthorisation(a)
	return nil
}

// Revoke is Withdraw for a request that is known not to have been signed. It also frees what that reserved.
func (l *Ledger) Revoke(verdictID string) error {
	a := l.Authorisation(verdictID)
	if a == nil {
		return l.revokeDecision(verdictID)
	}
	if !a.isUnused() && !l.hasUncheckableStake(a) {
		return ErrNotRevocable
	}
	a.State = Revoked
	l.putAuthorisation(a)
	for _, stake := range a.Stakes {
		if l.standsInForLater(a, stake.Reservation) {
			continue
		}
		l.removeMember(stake.Reservation, a.ID)
		l.shrinkToMembers(stake.Reservation)
	}
	return nil
}

func (a *Authorisation) isUnused() bool {
	return a.State == Authorised || a.State == Superseded || a.State == Revoked
}

// HasStake reports whether any of what an authorisation reserved is still reserved for it.
func (l *Ledger) HasStake(a *Authorisation) bool {
	return slices.ContainsFunc(a.Stakes, func(stake Stake) bool {
		for range l.keys(memberKey(stake.Reservation, a.ID)) {
			return true
		}
		return false
	})
}

// NeedsOnlyItsTransaction reports whether all that an authorisation has reserved depends on the wallet's own transaction being sent.
// That is not so if it carries other signatures, which anyone who has them can submit.
func (l *Ledger) NeedsOnlyItsTransaction(a *Authorisation) bool {
	return len(a.Delegations) == 0 && !slices.ContainsFunc(a.Stakes, func(stake Stake) bool {
		r := l.reservation(stake.Reservation)
		return r != nil && r.Nonce != nil && !r.isSequence() && (r.Nonce.Kind != chain.KeyNonce || r.Nonce.Account != a.Wallet)
	})
}

// hasUncheckableStake reports whether a message is still reserved whose end the chain cannot show, as a partly filled order can be.
// The operator may revoke that in any state, since no answer of the chain would free it before its deadline.
func (l *Ledger) hasUncheckableStake(a *Authorisation) bool {
	return slices.ContainsFunc(a.Stakes, func(stake Stake) bool {
		r := l.reservation(stake.Reservation)
		return r != nil && r.Nonce != nil && len(r.Checks) == 0
	})
}

// shrinkToMembers lowers a reservation to what its remaining members, and whatever was sent with its nonce, have at stake.
func (l *Ledger) shrinkToMembers(key Key) {
	r := l.reservation(key)
	if r == nil {
		return
	}
	r.Holds = r.SentHolds
	hasMembers := false
	for member := range l.members(key) {
		hasMembers = true
		for _, stake := range member.Stakes {
			if stake.Reservation == key {
				r.Holds = larger(r.Holds, stake.Holds)
			}
		}
	}
	if !hasMembers && len(r.Holds) == 0 {
		l.deleteReservation(key)
		return
	}
	l.putReservation(r)
}

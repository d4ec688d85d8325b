package ledger

import (
	"errors"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
)

// Authorise records what a verdict allows, and reserves each of its terms. The verdict read the given block.
func (l *Ledger) Authorise(a Authorisation, block uint64, terms []Terms) {
	a.State = Authorised
	for _, t := range terms {
		key := ownKey(a.ChainID, a.ID)
		if t.Nonce != nil {
			key = nonceKey(a.ChainID, *t.Nonce)
		}
		r := l.newReservation(key, a.ChainID, block, t)
		l.reserve(r)
		l.mark(memberKey(key, a.ID))
		a.Stakes = append(a.Stakes, Stake{Reservation: r.Key, Holds: r.Holds})
	}
	l.putAuthorisation(&a)
	l.index(&a)
}

// Sending is something that has been signed and sent, whether or not it was asked about.
type Sending struct {
	ChainID uint64
	Block   uint64 // at which it was judged
	// Terms are what it is seen to allow. Each has a nonce, and the first has that of the thing itself.
	// There are none for an EIP-7702 authorisation, or for what is seen only in the logs of another's transaction.
	Terms []Terms
	// Understated is set if the terms come from a receipt or a failed run, so that another run could take more.
	Understated bool

	// VerdictID names the authorisation that it uses, if there is one.
	VerdictID string
	Digest    common.Hash // under which the authorisation names it
	Late      bool
	// Twins are the other verdicts on the same request that were still usable.
	Twins []string
}

// Send reserves what was sent under its nonce. If its verdict named no nonce, the verdict's
// reservation moves there too, so that it is counted once and no longer lapses.
func (l *Ledger) Send(s Sending) {
	for _, t := range s.Terms {
		l.reserveSent(s, t)
	}
	for _, id := range s.Twins {
		if twin := l.Authorisation(id); twin != nil {
			twin.Twinned = true
			l.putAuthorisation(twin)
		}
	}
	a := l.Authorisation(s.VerdictID)
	if a == nil {
		return
	}
	use := Use{Digest: s.Digest, Late: s.Late}
	if len(s.Terms) > 0 {
		use.Nonce = *s.Terms[0].Nonce
		l.mark(memberKey(nonceKey(s.ChainID, use.Nonce), a.ID))
	}
	isSameUse := func(earlier Use) bool { return earlier.Digest == use.Digest && earlier.Nonce == use.Nonce }
	if slices.ContainsFunc(a.Uses, isSameUse) {
		return
	}
	a.Uses = append(a.Uses, use)
	a.State, a.Ending = Sent, nil
	l.putAuthorisation(a)
	l.bind(a, s)
}

func (l *Ledger) reserveSent(s Sending, terms Terms) {
	r := l.newReservation(nonceKey(s.ChainID, *terms.Nonce), s.ChainID, s.Block, terms)
	r.SentHolds = r.Holds
	l.reserve(r)
}

// bind moves what an authorisation has reserved under no nonce to the nonce that it was sent with.
func (l *Ledger) bind(a *Authorisation, s Sending) {
	unbound := l.reservation(ownKey(a.ChainID, a.ID))
	if unbound == nil || len(s.Terms) == 0 {
		return
	}
	moved := s.Terms[0]
	moved.Deadline = time.Time{}
	if a.IsWhole(s.Digest) {
		moved.Holds = unbound.Holds
		l.reserveSent(s, moved)
		l.dropUnbound(a)
		return
	}
	// One call of a batch takes its own part. The rest stays reserved for the others.
	if s.Understated { // so its part could be all that is left
		moved.Holds = slices.DeleteFunc(slices.Clone(unbound.Holds), func(hold Hold) bool { return hold.Kind == Allowance || hold.Fees })
		l.reserveSent(s, moved)
	}
	for _, t := range s.Terms {
		unbound.Holds = less(unbound.Holds, t.Holds)
	}
	if len(a.Uses) == len(a.Parts) {
		unbound.Holds = unlogged(unbound.Holds)
	}
	unbound.Recognisable = false // no watcher can say which call had the unlogged part
	l.replace(string(unbound.Key), unbound)
}

func (l *Ledger) dropUnbound(a *Authorisation) {
	key := ownKey(a.ChainID, a.ID)
	l.replace(key, nil)
	l.delete(memberKey(key, a.ID))
}

// Supersede ends the use of a verdict that a later one replaces. Its reservation stays, as the wallet may have signed already.
func (l *Ledger) Supersede(verdictID string) {
	a := l.Authorisation(verdictID)
	if a != nil && a.State == Authorised {
		a.State = Superseded
		l.putAuthorisation(a)
	}
}

// Yield frees what a superseded verdict reserved under no nonce, for the operator's approval of the same request to take its place.
func (l *Ledger) Yield(verdictID string) {
	if a := l.Authorisation(verdictID); a != nil && a.State == Superseded {
		l.dropUnbound(a)
	}
}

// Errors of Revoke.
var (
	ErrNotAuthorised = errors.New("it authorised nothing")
	ErrNotRevocable  = errors.New("only an authorisation that has not been used or ended can be revoked")
)

// Revoke takes back an authorisation, and frees what it reserved. It rests on the operator's word that nothing was signed.
func (l *Ledger) Revoke(verdictID string) error {
	a := l.Authorisation(verdictID)
	if a == nil {
		return ErrNotAuthorised
	}
	isUnused := a.State == Authorised || a.State == Superseded || a.State == Revoked
	if !isUnused && !l.hasUncheckable(a) {
		return ErrNotRevocable
	}
	a.State = Revoked
	l.putAuthorisation(a)
	for _, stake := range a.Stakes {
		key := string(stake.Reservation)
		l.delete(memberKey(key, a.ID))
		l.recount(key)
	}
	return nil
}

// hasUncheckable reports whether a message is still reserved whose end the chain cannot show, as a partly filled order can be.
func (l *Ledger) hasUncheckable(a *Authorisation) bool {
	return slices.ContainsFunc(a.Stakes, func(stake Stake) bool {
		r := l.reservation(string(stake.Reservation))
		return r != nil && r.Nonce != nil && len(r.Checks) == 0
	})
}

// recount lowers a reservation to what its remaining members, and whatever was sent with its nonce, have at stake.
func (l *Ledger) recount(key string) {
	r := l.reservation(key)
	if r == nil {
		return
	}
	r.Holds = r.SentHolds
	hasMembers := false
	for member := range l.members(key) {
		hasMembers = true
		for _, stake := range member.Stakes {
			if string(stake.Reservation) == key {
				r.Holds = larger(r.Holds, stake.Holds)
			}
		}
	}
	if !hasMembers && len(r.Holds) == 0 {
		r = nil
	}
	l.replace(key, r)
}

// TermsOf returns terms that hold until a nonce is used.
func TermsOf(nonce chain.Nonce, holds []Hold) Terms {
	return Terms{Account: nonce.Account, Nonce: &nonce, Checks: nonce.Checks(), Holds: holds, Recognisable: nonce.Kind == chain.KeyNonce}
}

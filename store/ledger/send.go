package ledger

import (
	"cmp"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/verdict"
)

// Sending is something that has been signed and sent, whether or not it was asked about.
type Sending struct {
	ChainID uint64
	Block   uint64 // the last block that is known not to have it
	// Terms are what it is seen to allow. Each has a nonce, and the first has that of the thing itself.
	// There are none for an EIP-7702 authorisation, or for what is seen only in the logs of another's transaction.
	Terms []Terms
	// Understated is set if the terms come from a receipt or a failed run, so that another run could take more.
	Understated bool
	// Stated has the outflows and allowances that its own words allow. A call takes no more than these out of its batch's reservation.
	Stated []Hold

	// VerdictID names the authorisation that it uses, if there is one.
	VerdictID string
	// Digest is the digest by which that authorisation names it, as the whole request or as a part.
	Digest common.Hash
	// Late is set if it was sent after that authorisation expired.
	Late bool
	// Twins are the ids of the other verdicts that were still usable, and that it may have been meant to use.
	Twins []string
	// HiddenUses are the ids of the verdicts that it may carry out in a form that nothing reads.
	HiddenUses []string
	// Matches are all the verdicts that name no nonce and may allow it, whether or not they cover it.
	Matches []Match
	// AsIfSure has it take its verdict's share even if it may be another's. That can count too little, so it is only for a [Ledger.Fork].
	AsIfSure bool
}

// Send reserves what was sent under its nonce. If its verdict named no nonce, the verdict's
// reservation moves there too, so that it is counted once and no longer lapses.
func (l *Ledger) Send(sending Sending) {
	for _, terms := range sending.Terms {
		l.reserveSent(sending, terms)
	}
	for _, id := range sending.Twins {
		if twin := l.Authorisation(id); twin != nil {
			twin.MayBeUsed = true
			l.putAuthorisation(twin)
		}
	}
	for _, id := range sending.HiddenUses {
		if a := l.Authorisation(id); a != nil {
			l.noteHiddenUse(a)
		}
	}
	var matches []reservedMatch
	if len(sending.Terms) > 0 {
		matches = l.reservedMatches(sending)
	}
	for _, match := range matches {
		l.countAsSent(sending, match)
	}
	if a := l.Authorisation(sending.VerdictID); a != nil {
		l.recordUse(a, sending, matches)
	}
}

// reserveSent reserves terms that are known to be signed, so that no revocation frees them.
func (l *Ledger) reserveSent(sending Sending, terms Terms) {
	key := nonceReservationKey(sending.ChainID, *terms.Nonce)
	r := l.newReservation(key, sending.ChainID, sending.Block, terms)
	r.SentHolds = r.Holds
	l.reserve(r)
}

// recordUse notes that an authorisation was sent. A use that it has already, such as a fee bump, leaves its state alone.
func (l *Ledger) recordUse(a *Authorisation, sending Sending, matches []reservedMatch) {
	use := Use{Digest: sending.Digest, Late: sending.Late}
	if len(sending.Terms) > 0 {
		use.Nonce = *sending.Terms[0].Nonce
		l.addMember(nonceReservationKey(sending.ChainID, use.Nonce), a.ID)
	}
	if _, isRepeat := a.findUse(use); isRepeat {
		return
	}
	unbound := l.reservation(unboundReservationKey(a.ChainID, a.ID))
	othersStandIn := canStandIn(matches, a, sending.Digest)
	use.Unsure = unbound != nil && !othersStandIn && !sending.AsIfSure
	a.Uses = append(a.Uses, use)
	a.State = Sent
	a.Ending = nil
	l.putAuthorisation(a)
	if len(sending.Terms) == 0 || use.Unsure {
		return
	}
	if unbound != nil && othersStandIn {
		l.passOn(unbound, matches)
	}
	l.bindToNonce(a, sending, cmp.Or(unbound, l.sequenceOf(a)))
}

// bindToNonce moves what a sending needs of an authorisation's reservation, which may be nil, to the nonce that it was sent with.
func (l *Ledger) bindToNonce(a *Authorisation, sending Sending, r *Reservation) {
	switch {
	case r == nil:
		return
	case r.IsUnbound() && a.isUsedUpBy(sending.Digest):
		l.reserveUnderSentNonce(sending, r.Holds)
		l.dropUnbound(a)
	case !a.IsWhole(sending.Digest):
		l.bindOneCall(a, sending, r)
	}
}

// sequenceOf returns the reservation of a batch whose calls name their nonces, or nil for any other authorisation.
func (l *Ledger) sequenceOf(a *Authorisation) *Reservation {
	if len(a.Parts) == 0 || len(a.Stakes) == 0 {
		return nil
	}
	r := l.reservation(a.Stakes[0].Reservation)
	if r == nil || !r.isSequence() {
		return nil
	}
	return r
}

// RestOfBatch returns what an authorisation's batch still holds, if a digest names one of several calls in it.
func (l *Ledger) RestOfBatch(a *Authorisation, digest common.Hash) []Hold {
	if a.isUsedUpBy(digest) || !slices.Contains(a.Parts, digest) {
		return nil
	}
	batch := cmp.Or(l.reservation(unboundReservationKey(a.ChainID, a.ID)), l.sequenceOf(a))
	if batch == nil {
		return nil
	}
	return batch.Holds
}

// bindOneCall takes the share of one call out of a batch's reservation. Send has already reserved that share under the call's nonce.
// The rest stays reserved for the other calls, and for what any call may take beyond its share, until they are all mined.
func (l *Ledger) bindOneCall(a *Authorisation, sending Sending, batch *Reservation) {
	if sending.Understated {
		// The call's real share is not known, so it could be all the outflows that the batch has left.
		l.reserveUnderSentNonce(sending, onlyOutflows(batch.Holds))
	}
	batch.Holds = subtractLogged(batch.Holds, sending.share())
	batch.AllSent = batch.IsUnbound() && a.hasSentAllParts()
	// No watcher can say which call had the unlogged part, so this reservation must not lapse for want of a report.
	batch.Recognisable = false
	l.putReservation(batch)
}

// share returns what the batch is sure to have reserved for the call that was sent.
//
// A run or a receipt can show more. A hostile contract can submit another of the wallet's signatures, or draw on an
// allowance that a later call could draw on too. Taking that out would free what the other calls can still cost.
func (s Sending) share() []Hold {
	var seen []Hold
	for _, terms := range s.Terms {
		seen = larger(seen, terms.Holds)
	}
	stated := merged(s.Stated)
	var share []Hold
	for _, hold := range seen {
		i := slices.IndexFunc(stated, hold.IsSameLine)
		switch {
		case hold.Fees || hold.Kind == Pull || hold.Kind == Inflow:
			share = append(share, hold)
		case i >= 0:
			share = append(share, combine([]Hold{hold}, []Hold{stated[i]}, verdict.Amount.Min)...)
		}
	}
	return share
}

// reserveUnderSentNonce reserves holds under the nonce of the thing that was sent.
func (l *Ledger) reserveUnderSentNonce(sending Sending, holds []Hold) {
	l.reserveSent(sending, sending.termsWith(holds))
}

// termsWith returns the terms of the thing that was sent, with other holds and no deadline.
func (s Sending) termsWith(holds []Hold) Terms {
	terms := s.Terms[0]
	terms.Deadline = time.Time{}
	terms.Holds = holds
	return terms
}

// dropUnbound frees an authorisation's unbound reservation, if it has one.
func (l *Ledger) dropUnbound(a *Authorisation) {
	key := unboundReservationKey(a.ChainID, a.ID)
	l.deleteReservation(key)
	l.removeMember(key, a.ID)
}

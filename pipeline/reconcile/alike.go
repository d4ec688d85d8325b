package reconcile

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/store/ledger"
)

// A transaction does not say which verdict it uses. The one that it is matched to may be meant for a second transaction like it,
// which must then still be reserved. So a transaction takes that verdict's reservation only if it has none of its own, and of
// all the reservations that could be its own, only the earliest deadline goes.

// preferOwnReservation leaves a verdict that names no nonce unused, if the subject is reserved already.
func (c *Case) preferOwnReservation() {
	if !c.used.exists() || !c.used.Repeatable {
		return
	}
	own := c.ownVerdict()
	isChosen := own.exists() && own.ID == c.used.ID
	if isChosen || !own.exists() && !c.wasSeenWithNonce() {
		return
	}
	c.twins = append(c.twins, c.used.ID)
	c.used = own
	c.isLate = c.Cover == nil
}

// ownVerdict finds a verdict that is reserved for this very request, nonce and all. It may have named the nonce,
// have been sent with it too late to cover it, or be on a sequence that has the request among its transactions.
func (c *Case) ownVerdict() choice {
	own := choice{digest: c.in.Digest}
	nonce := c.in.Nonce()
	if nonce == nil {
		return own
	}
	for authorisation := range c.book.ByNonce(c.in.Subject.ChainID, *nonce) {
		for _, use := range authorisation.Uses {
			if use.Nonce == *nonce && c.isCandidate(use.Digest) {
				return choice{Authorisation: authorisation, digest: use.Digest}
			}
		}
		if authorisation.IsWhole(c.in.Digest) || slices.Contains(strippedDigests(c.view, authorisation), c.in.Digest) {
			own.Authorisation = authorisation
		}
	}
	// A sequence that is chosen under this digest names the nonce already.
	if !own.exists() && c.used.digest != c.in.Digest {
		own.Authorisation = reservedSequence(c.book, c.in.Digest)
	}
	return own
}

// wasSeenWithNonce reports whether the subject has been reserved under its transaction's nonce before, at any fee.
func (c *Case) wasSeenWithNonce() bool {
	return slices.ContainsFunc(c.sameNonce, func(record store.Sent) bool { return record.Item == c.name && c.isCandidate(record.Digest) })
}

func (c *Case) isCandidate(digest common.Hash) bool {
	return slices.ContainsFunc(c.candidates, func(under candidate) bool { return under.digest == digest })
}

// findStandIns finds the verdicts whose reservations stand in for the one that the subject takes.
//
// A reservation may be all that counts an earlier transaction which no watcher has booked. It cannot count for a second one
// as well, so the search goes on to the first of which that is ruled out, and the subject does not take it in that one's place.
func (c *Case) findStandIns() error {
	if !c.used.exists() || !c.used.Repeatable {
		return nil
	}
	spans, err := c.view.Spans(c.in.Subject.ChainID, *c.in.Wallet())
	if err != nil {
		return err
	}
	var watchedSince uint64
	if len(spans) > 0 {
		watchedSince = spans[len(spans)-1].Since
	}
	hasSpare := false
	for _, authorisation := range c.alike() {
		// One from before a gap counts for a day anyway.
		if c.book.PredatesGap(authorisation, watchedSince) {
			continue
		}
		hasSpare = !c.book.MayHideUse(authorisation)
		if hasSpare || len(c.standIns) == 0 {
			c.standIns = append(c.standIns, authorisation.ID)
		}
		if hasSpare {
			break
		}
	}
	isSureUse := len(c.standIns) == 0 && c.used.isWhole()
	mayCountGap := !isSureUse && c.book.PredatesGap(c.used.Authorisation, watchedSince)
	c.leavesReservation = mayCountGap || hasSpare && c.used.isWhole() && c.book.MayHideUse(c.used.Authorisation)
	return nil
}

// alike returns the other verdicts under which the subject may as well have been sent, in the order in which they lapse.
// They may be expired ones whose transactions were slow to be mined, or ones on the same call in another form.
func (c *Case) alike() []*ledger.Authorisation {
	var found []*ledger.Authorisation
	for authorisation := range c.book.Unbound(c.in.Subject.ChainID, *c.in.Wallet(), c.in.Now) {
		// The gate knows when it sends, whereas a watcher may see a transaction long after that.
		isInTime := c.in.IsSeenSent() || c.sentAt.Before(authorisation.ExpiresAt)
		if authorisation.ID == c.used.ID || !isInTime {
			continue
		}
		hasRoom := slices.ContainsFunc(c.candidates, func(under candidate) bool { return authorisation.HasRoomFor(under.digest) })
		if hasRoom || slices.ContainsFunc(unusedStrippedDigests(c.view, authorisation), c.isCandidate) {
			found = append(found, authorisation)
		}
	}
	return found
}

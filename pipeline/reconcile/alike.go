package reconcile

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/store/ledger"
)

// A transaction does not say which verdict it uses. The one that covers it may be meant for a second transaction like it,
// which must then still be reserved. So a transaction takes that verdict's reservation only if it has none of its own, and
// the ledger is told of every verdict that it may use.

// preferOwnReservation leaves a verdict that names no nonce unused, if the subject is reserved already.
func (c *Case) preferOwnReservation() error {
	if !c.used.exists() || !c.used.Repeatable {
		return nil
	}
	own, err := c.ownVerdict()
	isChosen := own.exists() && own.ID == c.used.ID
	if err != nil || isChosen || !own.exists() && !c.wasSeenWithNonce() {
		return err
	}
	c.twins = append(c.twins, c.used.ID)
	c.used = own
	c.isLate = c.Cover == nil
	return nil
}

// ownVerdict finds a verdict that is reserved for this very request, nonce and all. It may have named the nonce,
// have been sent with it too late to cover it, or be on a sequence that has the request among its transactions.
func (c *Case) ownVerdict() (choice, error) {
	own := choice{digest: c.in.Digest}
	nonce := c.in.Nonce()
	if nonce == nil {
		return own, nil
	}
	digests := c.digestsWithNonce()
	for authorisation := range c.book.ByNonce(c.in.Subject.ChainID, *nonce) {
		for _, use := range authorisation.Uses {
			if use.Nonce == *nonce && c.isCandidate(use.Digest) {
				return choice{Authorisation: authorisation, digest: use.Digest}, nil
			}
		}
		stripped, err := strippedDigests(c.view, authorisation)
		if err != nil {
			return own, err
		}
		for _, digest := range digests {
			if authorisation.IsWhole(digest) || slices.Contains(stripped, digest) {
				own = choice{Authorisation: authorisation, digest: digest}
			}
		}
	}
	// A sequence that is chosen under one of these digests names the nonce already.
	if own.exists() || slices.Contains(digests, c.used.digest) {
		return own, nil
	}
	return c.ownSequence(), nil
}

// ownSequence finds a verdict on a sequence that has the subject among its transactions, and is still reserved.
func (c *Case) ownSequence() choice {
	for _, digest := range c.digestsWithNonce() {
		sequence := reservedSequence(c.book, digest)
		if sequence != nil {
			return choice{Authorisation: sequence, digest: digest}
		}
	}
	return choice{digest: c.in.Digest}
}

// digestsWithNonce returns those of the subject's digests that name its nonce.
func (c *Case) digestsWithNonce() []common.Hash {
	var digests []common.Hash
	for _, candidate := range c.candidates {
		if candidate.namesNonce {
			digests = append(digests, candidate.digest)
		}
	}
	return digests
}

// wasSeenWithNonce reports whether the subject has been reserved under its transaction's nonce before, at any fee.
func (c *Case) wasSeenWithNonce() bool {
	return slices.ContainsFunc(c.sameNonce, func(record store.Sent) bool { return record.Item == c.name && c.isCandidate(record.Digest) })
}

func (c *Case) isCandidate(digest common.Hash) bool {
	return slices.Contains(c.digests(), digest)
}

// digests returns all those under which the subject may have been asked about.
func (c *Case) digests() []common.Hash {
	var digests []common.Hash
	for _, candidate := range c.candidates {
		digests = append(digests, candidate.digest)
	}
	return digests
}

// findMatches finds the verdicts that name no nonce and are still reserved, and that may allow a transaction with one of some digests.
// They come in the order in which they lapse. An expired one may match, since its transaction can be slow to be seen.
func findMatches(view store.View, book *ledger.Ledger, j *job.Job, digests []common.Hash) ([]ledger.Match, error) {
	spans, err := view.Spans(j.Subject.ChainID, *j.Wallet())
	if err != nil {
		return nil, err
	}
	var watchedSince *uint64
	if len(spans) > 0 {
		watchedSince = &spans[len(spans)-1].Since
	}
	var matches []ledger.Match
	for authorisation := range book.Unbound(j.Subject.ChainID, *j.Wallet()) {
		stripped, err := unusedStrippedDigests(view, authorisation)
		if err != nil {
			return nil, err
		}
		i := slices.IndexFunc(digests, func(digest common.Hash) bool {
			return authorisation.MayHaveRoomFor(digest) || slices.Contains(stripped, digest)
		})
		if i >= 0 {
			matches = append(matches, ledger.Match{VerdictID: authorisation.ID, Digest: digests[i], WatchedSince: watchedSince})
		}
	}
	return matches, nil
}

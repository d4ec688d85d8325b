package reconcile

import (
	"errors"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/pipeline/rules"
	"github.com/clearwatch/clearwatch/store/ledger"
	"github.com/clearwatch/clearwatch/verdict"
)

// lateness is how long after its expiry a verdict is still taken to be the one that a transaction was sent under.
// One whose reservation still holds is taken however late it is.
const lateness = time.Hour

// choice is an authorisation, and the digest under which it names the subject.
type choice struct {
	*ledger.Authorisation
	digest common.Hash
}

func (c choice) exists() bool { return c.Authorisation != nil }

func (c choice) isWhole() bool { return c.IsWhole(c.digest) }

// findCover looks for a verdict that authorises the subject, and has not been used for another.
func (c *Case) findCover() error {
	approved, err := c.approvedAtGate()
	if err != nil {
		return err
	}
	again := c.sentBefore()
	fresh, expired, err := c.unused()
	if err != nil {
		return err
	}
	switch {
	case approved.exists():
		return c.use(approved)
	case again.exists():
		c.WasSent = true
		return c.use(again)
	case fresh.exists():
		err = c.use(fresh)
	case expired.exists():
		c.Expired = expired.ID
		c.used = expired
		c.isLate = true
	}
	return errors.Join(err, c.preferOwnReservation())
}

// reservedSequence finds a verdict on a sequence that has a transaction, nonce and all, and is still reserved.
func reservedSequence(book *ledger.Ledger, digest common.Hash) *ledger.Authorisation {
	for authorisation := range book.ByDigest(digest) {
		if slices.Contains(authorisation.Parts, digest) && book.HasStake(authorisation) {
			return authorisation
		}
	}
	return nil
}

func (c *Case) use(chosen choice) (err error) {
	c.used = chosen
	c.twins = slices.DeleteFunc(c.twins, func(id string) bool { return id == chosen.ID })
	// A part or a wrapper need not be as safe as what was asked about, so the gate judges it anew, and only the reservation carries over.
	if c.in.Source == verdict.ByGate && (!chosen.isWhole() || c.isWrapped(chosen.digest) || c.addsDelegation(chosen.Authorisation)) {
		return nil
	}
	// The same goes for what a pause has ended. During the pause it stays the cover, so that the gate's refusal supersedes it.
	if c.in.Source == verdict.ByGate && chosen.EndedByPause && len(rules.Paused(c.in)) == 0 {
		return nil
	}
	c.IsPart = !chosen.isWhole()
	c.Cover, err = Decoded(c.view.Verdict(chosen.ID))
	return err
}

// isWrapped reports whether a digest is that of the calls inside the job's transaction or user operation.
func (c *Case) isWrapped(digest common.Hash) bool {
	isOnlyWithoutNonce := c.in.Subject.Kind == verdict.Transaction && digest == digestWithoutNonce(c.in.Subject)
	return digest != c.in.Digest && !isOnlyWithoutNonce
}

// coverageBy says whether an authorisation accounts for the job.
func (c *Case) coverageBy(chosen choice) ledger.Coverage {
	use := ledger.Use{Digest: chosen.digest}
	if nonce := c.in.Nonce(); nonce != nil {
		use.Nonce = *nonce
	}
	coverage := chosen.Covers(use, c.sentAt)
	// Others may submit a signature at any time, but the gate relays it for the first time only while its verdict is live.
	if coverage == ledger.Covered && c.in.Source == verdict.ByGate && c.sentAt.After(chosen.ExpiresAt) {
		return ledger.Expired
	}
	return coverage
}

// approvedAtGate finds the operator's approval of a transaction, such as a fee bump, that the gate had stopped.
func (c *Case) approvedAtGate() (choice, error) {
	if c.in.Source != verdict.ByGate {
		return choice{}, nil
	}
	newest, err := Decoded(c.view.Newest(c.in.Digest))
	if err != nil || newest == nil || newest.Source != verdict.ByOperator {
		return choice{}, err
	}
	approval := choice{Authorisation: c.book.Authorisation(newest.ID), digest: c.in.Digest}
	if !approval.exists() || !c.coverageBy(approval).IsCovered() {
		return choice{}, nil
	}
	return approval, nil
}

// sentBefore finds the verdict that covered the subject when it was first seen. It goes on doing so, however often the fee is raised.
func (c *Case) sentBefore() choice {
	var found choice
	nonce := c.in.Nonce()
	if nonce == nil {
		return found
	}
	for authorisation := range c.book.ByNonce(c.in.Subject.ChainID, *nonce) {
		for _, candidate := range c.candidates {
			next := choice{Authorisation: authorisation, digest: candidate.digest}
			if c.coverageBy(next) == ledger.CoveredAgain && next.saysMoreThan(found) {
				found = next
			}
		}
	}
	return found
}

// saysMoreThan prefers the newest word on the whole request, such as an approval of a higher fee.
func (c choice) saysMoreThan(other choice) bool {
	return !other.exists() || c.isWhole() && (!other.isWhole() || c.CreatedAt.After(other.CreatedAt))
}

// unused finds a verdict that covers the subject for the first time, and failing that one that would have, had it not expired.
func (c *Case) unused() (fresh, expired choice, _ error) {
	for _, candidate := range c.candidates {
		oldest, newestExpired, err := c.unusedUnder(candidate.digest)
		if err != nil {
			return choice{}, choice{}, err
		}
		if !fresh.exists() {
			fresh = oldest
		}
		if !expired.exists() {
			expired = newestExpired
		}
	}
	// The gate needs no such search, because it reserves anew what it relays.
	if !fresh.exists() && !expired.exists() && c.in.IsSeenSent() {
		expired = c.overdue()
	}
	return fresh, expired, nil
}

// overdue finds a verdict on the subject that expired long ago, and is still reserved. Its reservation has to
// move to the transaction, because it would otherwise lapse, and no receipt shows what the request pays out.
func (c *Case) overdue() choice {
	sequence := c.ownSequence()
	if sequence.exists() && c.coverageBy(sequence) == ledger.Expired {
		return sequence
	}
	for authorisation := range c.book.Unbound(c.in.Subject.ChainID, *c.in.Wallet()) {
		for _, candidate := range c.candidates {
			next := choice{Authorisation: authorisation, digest: candidate.digest}
			if next.HasRoomFor(next.digest) && c.coverageBy(next) == ledger.Expired {
				return next
			}
		}
	}
	return choice{}
}

// unusedUnder goes through the verdicts that name one digest, newest first, and notes why the others do not cover the job.
func (c *Case) unusedUnder(digest common.Hash) (oldest, expired choice, _ error) {
	for authorisation := range c.book.ByDigest(digest) {
		if authorisation.MustBeSentByExpiry && c.sentAt.Sub(authorisation.ExpiresAt) > lateness {
			break
		}
		if !c.couldBeUnder(authorisation) {
			continue
		}
		mayBeUsed, err := c.mayBeUsedPastGate(authorisation)
		if err != nil {
			return choice{}, choice{}, err
		}
		if mayBeUsed {
			continue
		}
		next := choice{Authorisation: authorisation, digest: digest}
		coverage := c.coverageBy(next)
		switch {
		case coverage.IsCovered():
			// Keep looking: the oldest verdict expires first, so use it first.
			oldest = next
			if next.State == ledger.Authorised && next.isWhole() {
				c.twins = append(c.twins, next.ID)
			}
		case coverage == ledger.UsedUp && c.sentAt.Before(next.ExpiresAt):
			c.UsedUp = next.ID
		case coverage == ledger.Expired && !expired.exists():
			expired = next
		case next.State == ledger.Revoked:
			c.Revoked = next.ID
		}
	}
	return oldest, expired, nil
}

// couldBeUnder leaves out a verdict for another wallet or chain, and one that was asked for after the fact.
func (c *Case) couldBeUnder(a *ledger.Authorisation) bool {
	// This is how far the chain's clock may be from ours. It is zero if they need not agree.
	slack := c.in.Network.MaxHeadAge
	isAfterTheFact := slack > 0 && a.CreatedAt.After(c.sentAt.Add(slack))
	return a.Wallet == *c.in.Wallet() && a.ChainID == c.in.Subject.ChainID && !isAfterTheFact
}

// findDelegates notes the EIP-7702 authorisations in the subject that have a verdict of their own.
func (c *Case) findDelegates() {
	for _, signed := range request.Authorizations(c.in.Subject) {
		for authorisation := range c.book.ByDigest(authorizationDigest(signed)) {
			isWithdrawn := authorisation.State == ledger.Superseded || authorisation.State == ledger.Revoked
			isEnded := authorisation.EndedByPause && c.in.Source == verdict.ByGate
			if !isWithdrawn && !isEnded && signed.Signer != nil && *signed.Signer == authorisation.Wallet {
				c.Delegates = append(c.Delegates, signed.Address)
				break
			}
		}
	}
}

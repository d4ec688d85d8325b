package reconcile

import (
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/pipeline/rules"
	"github.com/clearwatch/clearwatch/store/ledger"
	"github.com/clearwatch/clearwatch/verdict"
)

// lateness is how long after its expiry a verdict is still taken to be the one that a transaction was sent under.
const lateness = time.Hour

// choice is an authorisation, and the digest under which it names the subject.
type choice struct {
	*ledger.Authorisation
	digest common.Hash
}

// findCover looks for a verdict that authorises the subject, and has not been used for another.
func (c *Case) findCover() error {
	approved, err := c.approvedAtGate()
	if err != nil {
		return err
	}
	again := c.sentBefore()
	fresh, expired := c.unused()
	switch {
	case approved.Authorisation != nil:
		return c.cover(approved)
	case again.Authorisation != nil:
		c.Out = true
		return c.cover(again)
	case fresh.Authorisation != nil:
		err = c.cover(fresh)
	case expired.Authorisation != nil:
		c.Expired = expired.ID
		c.used, c.digest, c.late = expired.Authorisation, expired.digest, true
	}
	// A transaction that has a reservation of its own must not take another verdict's, which may be meant for a second one like it.
	if own := c.namingNonce(); own != nil && c.used != nil && c.used.Repeatable {
		c.twins = append(c.twins, c.used.ID)
		c.used, c.digest, c.late = own, c.facts.Digest, c.Cover == nil
	}
	return err
}

// namingNonce finds a verdict on this very request, nonce and all, whose reservation still holds.
func (c *Case) namingNonce() *ledger.Authorisation {
	nonce := c.job.Nonce()
	if nonce == nil {
		return nil
	}
	for a := range c.book.Under(c.job.Subject.ChainID, *nonce) {
		if a.IsWhole(c.facts.Digest) {
			return a
		}
	}
	return nil
}

func (c *Case) cover(chosen choice) (err error) {
	c.used, c.digest = chosen.Authorisation, chosen.digest
	c.twins = slices.DeleteFunc(c.twins, func(id string) bool { return id == chosen.ID })
	isPart := !chosen.IsWhole(chosen.digest)
	// A part or a wrapper need not be as safe as what was asked about, so the gate judges it anew, and only the reservation carries over.
	if c.job.Source == verdict.ByGate && (isPart || c.isWrapped(chosen.digest)) {
		return nil
	}
	c.Part = isPart
	c.Cover, err = Decoded(c.view.Verdict(chosen.ID))
	return err
}

// isWrapped reports whether a digest is that of the calls inside the job's transaction.
func (c *Case) isWrapped(digest common.Hash) bool {
	return digest != c.facts.Digest && digest != digestWithoutNonce(c.job.Subject)
}

func (c *Case) useOf(digest common.Hash) ledger.Use {
	use := ledger.Use{Digest: digest}
	if nonce := c.job.Nonce(); nonce != nil {
		use.Nonce = *nonce
	}
	return use
}

// approvedAtGate finds the operator's approval of a transaction, such as a fee bump, that the gate had stopped.
func (c *Case) approvedAtGate() (choice, error) {
	if c.job.Source != verdict.ByGate {
		return choice{}, nil
	}
	newest, err := Decoded(c.view.Newest(c.facts.Digest))
	if err != nil || newest == nil || newest.Source != verdict.ByOperator {
		return choice{}, err
	}
	a := c.book.Authorisation(newest.ID)
	if a == nil || !a.Covers(c.useOf(newest.Digest), c.at).Holds() {
		return choice{}, nil
	}
	return choice{a, newest.Digest}, nil
}

// sentBefore finds the verdict that covered the subject when it was first seen. It goes on doing so, however often the fee is raised.
func (c *Case) sentBefore() choice {
	var found choice
	nonce := c.job.Nonce()
	if nonce == nil {
		return found
	}
	for a := range c.book.Under(c.job.Subject.ChainID, *nonce) {
		for _, candidate := range c.candidates {
			if a.Covers(c.useOf(candidate.digest), c.at) != ledger.CoveredAgain {
				continue
			}
			// The newest word on the whole of it says the most, as an approval of a higher fee does.
			isBetter := found.Authorisation == nil || a.IsWhole(candidate.digest) && (!found.IsWhole(found.digest) || a.CreatedAt.After(found.CreatedAt))
			if isBetter {
				found = choice{a, candidate.digest}
			}
		}
	}
	return found
}

// unused finds a verdict that covers the subject for the first time, and failing that one that would have, had it not expired.
func (c *Case) unused() (fresh, expired choice) {
	for _, candidate := range c.candidates {
		var oldest choice
		for a := range c.book.Naming(candidate.digest) {
			if a.RunsOut && c.at.Sub(a.ExpiresAt) > lateness {
				break
			}
			if !c.couldBeUnder(a) || c.mayBeUsedPastGate(a) {
				continue
			}
			switch coverage := a.Covers(c.useOf(candidate.digest), c.at); {
			case coverage.Holds():
				// Keep looking: the oldest verdict expires first, so use it first.
				oldest = choice{a, candidate.digest}
				if a.State == ledger.Authorised && a.IsWhole(candidate.digest) {
					c.twins = append(c.twins, a.ID)
				}
			case coverage == ledger.UsedUp && c.at.Before(a.ExpiresAt):
				c.UsedUp = a.ID
			case coverage == ledger.Expired && expired.Authorisation == nil:
				expired = choice{a, candidate.digest}
			case a.State == ledger.Revoked:
				c.Revoked = a.ID
			}
		}
		if fresh.Authorisation == nil {
			fresh = oldest
		}
	}
	return fresh, expired
}

// mayBeUsedPastGate keeps the gate from relaying on a verdict that the wallet may have used already, by another way to the chain.
func (c *Case) mayBeUsedPastGate(a *ledger.Authorisation) bool {
	return c.job.Source == verdict.ByGate && a.Repeatable && MayBeUsed(c.view, a, c.job.Sent.Nonce)
}

// couldBeUnder leaves out a verdict for another wallet or chain, and one that was asked for after the fact.
func (c *Case) couldBeUnder(a *ledger.Authorisation) bool {
	slack := c.facts.Network.MaxHeadAge // between the chain's clock and ours; zero if they need not agree
	isAfterTheFact := slack > 0 && a.CreatedAt.After(c.at.Add(slack))
	return a.Wallet == *c.job.Wallet() && a.ChainID == c.job.Subject.ChainID && !isAfterTheFact
}

func (c *Case) findDelegates() {
	for _, authorization := range request.Authorizations(c.job.Subject) {
		for a := range c.book.Naming(authorizationDigest(authorization)) {
			isWithdrawn := a.State == ledger.Superseded || a.State == ledger.Revoked
			if !isWithdrawn && authorization.Signer != nil && *authorization.Signer == a.Wallet {
				c.Delegates = append(c.Delegates, authorization.Address)
				break
			}
		}
	}
}

// findEarlier looks for the newest word on the subject, whoever asked.
func (c *Case) findEarlier() error {
	const memory = 24 * time.Hour // of a refusal of something that can be asked again and again
	for _, candidate := range c.candidates {
		v, err := Decoded(c.view.Newest(candidate.digest))
		if err != nil {
			return err
		}
		if v == nil || v.Wallet == nil || *v.Wallet != *c.job.Wallet() || v.ChainID != c.job.Subject.ChainID {
			continue
		}
		asked := (v.Source.Asks() || v.Source == verdict.Recheck) && c.job.Source != verdict.ByGate
		switch {
		case c.job.Source == verdict.ByGate && rules.RefusesIntent(v) && c.at.Sub(v.CreatedAt) < memory:
			c.Refusal = v
		case asked && v.Decision != verdict.Safe && (candidate.once || c.at.Sub(v.CreatedAt) < memory) && c.Refusal == nil && c.job.Sent != nil:
			c.Refusal = v
		case c.job.Source == verdict.FromSafe, !asked && candidate.once:
			c.Previous = v
		}
	}
	if previous := c.Previous; c.job.Sent != nil && previous != nil && previous.Source == verdict.FromSafe && previous.Decision == verdict.Reject {
		c.Refusal = previous
	}
	if previous := c.Previous; previous != nil && previous.Has(rules.RejectedSent) {
		c.Refusal = previous // which has taken the refusal's place as the newest
	}
	return nil
}

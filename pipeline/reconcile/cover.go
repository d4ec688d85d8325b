package reconcile

import (
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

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
		return c.cover(fresh)
	case expired.Authorisation != nil:
		c.Expired = expired.ID
		// Its reservation moves to this transaction, unless the wallet may have used it for one that nobody has seen yet.
		if c.job.Source != verdict.ByGate || !MayBeUsed(c.view, c.book, expired.Authorisation, c.job) {
			c.used, c.digest, c.late = expired.Authorisation, expired.digest, true
		}
	}
	return nil
}

func (c *Case) cover(chosen choice) (err error) {
	c.used, c.digest = chosen.Authorisation, chosen.digest
	c.twins = slices.DeleteFunc(c.twins, func(id string) bool { return id == chosen.ID })
	isPart := !chosen.IsWhole(chosen.digest)
	if isPart && c.job.Source == verdict.ByGate {
		return nil // a part need not be as safe as the whole, so the gate judges it anew, and only the reservation carries over
	}
	c.Part = isPart
	c.Cover, err = Decoded(c.view.Verdict(chosen.ID))
	return err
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
			if !c.couldBeUnder(a) {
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

// couldBeUnder leaves out a verdict for another wallet or chain, and one that was asked for after the fact.
func (c *Case) couldBeUnder(a *ledger.Authorisation) bool {
	slack := c.facts.Network.MaxHeadAge // between the chain's clock and ours; zero if they need not agree
	isAfterTheFact := slack > 0 && a.CreatedAt.After(c.at.Add(slack))
	return a.Wallet == *c.job.Subject.Wallet() && a.ChainID == c.job.Subject.ChainID && !isAfterTheFact
}

func (c *Case) findDelegates() {
	for _, authorization := range c.job.Subject.Authorizations() {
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
		if v == nil || v.Wallet == nil || *v.Wallet != *c.job.Subject.Wallet() || v.ChainID != c.job.Subject.ChainID {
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

package reconcile

import (
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/pipeline/rules"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

// findCover looks for a verdict that authorises the subject, and has not been used for another.
func (c *Case) findCover(candidates []candidate, sameNonce []store.Sent) error {
	// The operator may have approved a fee bump that the gate stopped.
	newest, err := Decoded(c.tx.Newest(c.digest))
	if err != nil {
		return err
	}
	if c.job.Source == verdict.ByGate && newest != nil && newest.Source == verdict.ByOperator && newest.Authorises && c.at.Before(newest.ExpiresAt) {
		c.cover(newest, c.digest)
		return nil
	}
	// What was covered when it was first seen stays so, however often its fee is raised.
	if c.seen != nil {
		sameNonce = slices.Concat([]store.Sent{*c.seen}, sameNonce) // its own verdict comes first
	}
	for _, earlier := range sameNonce {
		if !slices.ContainsFunc(candidates, func(other candidate) bool { return other.digest == earlier.Digest }) {
			continue
		}
		v, err := Decoded(c.tx.Verdict(earlier.VerdictID))
		if err != nil {
			return err
		}
		const longestResend = time.Hour // well within its reservation
		if v.Authorises && c.tx.Successor(v.ID) == nil && (c.job.Source != verdict.ByGate || c.at.Sub(v.CreatedAt) < longestResend) {
			c.cover(v, earlier.Digest)
			c.Out = true
			return nil
		}
	}
	for _, candidate := range candidates {
		for sealed := range c.tx.Authorising(candidate.digest) {
			v, err := Decoded(sealed)
			if err != nil {
				return err
			}
			// Others choose when to submit a signature, so only a transaction's verdict runs out.
			runsOut := v.Subject.Kind == verdict.Transaction || v.Subject.Kind == verdict.Batch
			if runsOut && c.at.After(v.ExpiresAt) {
				if c.Used == nil && c.at.Sub(v.ExpiresAt) < time.Hour {
					c.Expired = v
				}
				break
			}
			used, err := c.tx.TimesUsed(v.ID, candidate.digest)
			switch {
			case err != nil:
				return err
			case *v.Wallet != *c.job.Subject.Wallet() || v.ChainID != c.job.Subject.ChainID:
			case c.clockSlack > 0 && v.CreatedAt.After(c.at.Add(c.clockSlack)): // it was asked for after the fact
			case v.Digest != candidate.digest && c.job.Source == verdict.ByGate: // a part need not be as safe as the whole
			case used == 0 || candidate.once || used < timesCovered(v, candidate.digest):
				c.cover(v, candidate.digest) // and on, as the oldest is the first to run out
			default:
				c.Used = v
			}
		}
		if c.Cover != nil {
			return nil
		}
	}
	return nil
}

func (c *Case) findDelegates() error {
	for _, authorization := range c.job.Subject.Authorizations() {
		for sealed := range c.tx.Authorising(authorizationDigest(authorization)) {
			v, err := Decoded(sealed)
			if err != nil {
				return err
			}
			if authorization.Signer != nil && *authorization.Signer == *v.Wallet {
				c.Delegates = append(c.Delegates, authorization.Address)
			}
		}
	}
	return nil
}

func (c *Case) cover(v *verdict.Verdict, digest common.Hash) {
	c.Cover, c.Part, c.digest = v, v.Digest != digest, digest
}

// findEarlier looks for the newest word on the subject, whoever asked.
func (c *Case) findEarlier(candidates []candidate) error {
	const memory = 24 * time.Hour // of a refusal of something that can be asked again and again
	for _, candidate := range candidates {
		v, err := Decoded(c.tx.Newest(candidate.digest))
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

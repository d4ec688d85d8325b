// Package reconcile matches what is sent, or proposed, to what was judged before.
//
// It runs in the transaction that stores a verdict, so that one verdict cannot
// cover two transactions, and one event cannot be stored twice.
package reconcile

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/pipeline"
	"github.com/clearwatch/clearwatch/pipeline/rules"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

// Case is one job, set against the store.
type Case struct {
	rules.Match
	// Stands is the id of the verdict that has said it all, if that is clear before any rule runs.
	Stands string
	// Harmless marks a job that calls for no verdict, such as another's transaction that does nothing to the wallet.
	Harmless bool

	tx     store.Tx
	job    *pipeline.Job
	name   string      // of the subject, among all that its transaction carries
	digest common.Hash // under which the verdict is used
	at     time.Time   // when the chain took it, as near as is known
	seen   *store.Sent // this very item of this very transaction
	drawn  []string    // the verdicts whose claims it settles

	clockSlack time.Duration // between the chain's clock and ours; zero if they need not agree
}

// Open looks up the past of a job.
func Open(tx store.Tx, facts rules.Facts) (*Case, error) {
	job, digest, now := facts.Job, facts.Digest, facts.Now
	c := &Case{tx: tx, job: job, clockSlack: facts.Network.MaxHeadAge, name: nameOf(job.Subject, digest), digest: digest, at: now}
	if job.Source == verdict.FromSafe {
		return c, c.findEarlier([]candidate{{digest, true}})
	}
	if job.Source == verdict.Recheck {
		return c, c.reopen()
	}
	if job.Sent == nil {
		return c, nil
	}
	if mined := job.Mined(); mined != nil && mined.Time().Before(now) {
		c.at = mined.Time()
	}
	sameNonce, err := tx.SentWith(job.Subject.ChainID, job.Sent.From, job.Sent.Nonce)
	if err != nil {
		return nil, err
	}
	tooLate := job.Source == verdict.ByGate && job.Simulation != nil && job.Simulation.Nonce > job.Sent.Nonce
	if i := slices.IndexFunc(sameNonce, func(s store.Sent) bool { return *s.TxHash == job.Sent.Hash && s.Item == c.name }); i >= 0 {
		c.seen = &sameNonce[i]
		// A client that lost the gate's answer sends the same bytes again, perhaps after they were mined.
		if tooLate || c.seen.Settled && job.Source != verdict.ByGate || job.Source == verdict.FromMempool {
			c.Stands, c.digest = c.seen.VerdictID, c.seen.Digest
			return c, nil
		}
	}
	if job.Source == verdict.ByGate && (tooLate || len(job.Failures) > 0) {
		return c, nil // it is refused on its own account, which says nothing against an earlier verdict
	}
	if err := c.findDelegates(); err != nil {
		return nil, err
	}
	candidates := candidatesOf(job, digest)
	if err := errors.Join(c.findCover(candidates, sameNonce), c.findEarlier(candidates)); err != nil || c.Cover != nil || job.Subject.Concerns == nil {
		return c, err
	}
	return c, c.explain()
}

// reopen leaves alone a verdict that has been settled or used in the meantime.
func (c *Case) reopen() (err error) {
	id := c.job.Rechecks
	c.Harmless = c.tx.Successor(id) != nil || c.tx.WasSent(id)
	c.Previous, err = Decoded(c.tx.Verdict(id))
	return err
}

func nameOf(subject verdict.Subject, digest common.Hash) string {
	name := fmt.Sprint(subject.Kind, " ", subject.Wallet())
	if subject.Kind == verdict.UserOp || subject.Kind == verdict.Delegation {
		name += " " + digest.Hex()
	}
	return name
}

// Decoded reads a stored verdict, and gives nil for none.
func Decoded(sealed json.RawMessage) (v *verdict.Verdict, err error) {
	if sealed != nil {
		err = json.Unmarshal(sealed, &v)
	}
	return v, err
}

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

// Record notes how far the transaction has got, and which verdict speaks for it.
func (c *Case) Record(v *verdict.Verdict) (err error) {
	job := c.job
	if job.Sent == nil || job.Source == verdict.ByGate && !v.Authorises {
		return nil
	}
	record := store.Sent{
		Progress: verdict.Progress{VerdictID: v.ID, State: verdict.Pending, TxHash: &job.Sent.Hash},
		ChainID:  job.Subject.ChainID, From: job.Sent.From, Nonce: job.Sent.Nonce, Item: c.name, Digest: c.digest,
	}
	switch mined := job.Mined(); {
	case mined != nil:
		record.State, record.Settled, record.Failed = verdict.Mined, true, mined.Receipt.Status == 0
		record.Block = &verdict.BlockRef{Number: uint64(mined.Block.Number), Hash: mined.Block.Hash}
	case c.seen != nil && c.seen.State != verdict.Reorged && job.Source != verdict.ByGate, c.seen != nil && (c.seen.State == verdict.Mined || c.seen.State == verdict.Replaced):
		return nil // late news
	case job.Subject.Kind == verdict.Transaction:
		record.Subject = &job.Subject
	}
	record.Settled = record.Settled || c.seen != nil && c.seen.Settled
	// The verdicts that led up to this one share its fate.
	for _, earlier := range []*verdict.Verdict{c.Cover, c.Previous, c.Refusal} {
		if earlier != nil && earlier.ID != v.ID {
			err = errors.Join(err, c.tx.Link(earlier.ID, record))
		}
	}
	for _, id := range c.drawn {
		err = errors.Join(err, c.tx.Link(id, record))
	}
	if c.Cover != nil && job.Source == verdict.FromMempool {
		record.VerdictID = c.Cover.ID // which it is still held to when it is mined
	}
	return errors.Join(err, c.tx.Link(v.ID, record), c.tx.PutSent(record))
}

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

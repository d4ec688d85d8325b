// Package reconcile matches what is sent, or proposed, to what was judged before.
//
// It runs in the transaction that stores a verdict, so that one verdict cannot cover two transactions,
// and one event cannot be stored twice. Matching only reads the store. What it changes in the
// ledger stays in the ledger's change set, and all else is written by [Case.Record].
package reconcile

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/pipeline/rules"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/store/ledger"
	"github.com/clearwatch/clearwatch/verdict"
)

// Case is one job, set against the store.
type Case struct {
	rules.Match
	// StandingID is the id of the verdict that has said it all, if that is clear before any rule runs.
	StandingID string
	// Harmless marks a job that calls for no verdict, such as another's transaction that does nothing to the wallet.
	Harmless bool
	// Booked marks a job whose transaction the ledger has taken in already, at this stage of its life.
	Booked bool

	view  store.View
	book  *ledger.Ledger
	facts rules.Facts
	job   *job.Job

	name       string      // of the subject, among all that its transaction carries
	at         time.Time   // when the chain took it, as near as is known
	seen       *store.Sent // this very item of this very transaction
	candidates []candidate

	used   *ledger.Authorisation // that it uses, even if that does not cover it
	digest common.Hash           // under which that is used
	late   bool
	twins  []string // the other verdicts on the same request that are still usable
	drawn  []string // the verdicts whose claims it settles
	signed []string // of those, the ones on a signature that it carries out
}

// Open looks up the past of a job.
func Open(view store.View, book *ledger.Ledger, facts rules.Facts) (*Case, error) {
	j := facts.Job
	c := &Case{view: view, book: book, facts: facts, job: j, name: nameOf(j.Subject, facts.Digest), digest: facts.Digest, at: facts.Now}
	switch {
	case j.Source == verdict.FromSafe:
		c.candidates = []candidate{{facts.Digest, true}}
		return c, c.findEarlier()
	case j.Source == verdict.Recheck:
		return c, c.reopen()
	case j.Sent == nil:
		return c, nil
	}
	if mined := j.Mined(); mined != nil && mined.Time().Before(facts.Now) {
		c.at = mined.Time()
	}
	if err := c.findSeen(); err != nil {
		return nil, err
	}
	if c.isRepeat() {
		c.StandingID, c.digest, c.Booked = c.seen.VerdictID, c.seen.Digest, true
		return c, nil
	}
	if c.isTooLateForGate() || j.Source == verdict.ByGate && len(j.Failures) > 0 {
		return c, nil // it is refused on its own account, which says nothing against an earlier verdict
	}
	c.candidates = candidatesOf(facts)
	c.findDelegates()
	if err := errors.Join(c.findCover(), c.findEarlier()); err != nil {
		return nil, err
	}
	if c.Cover == nil && j.Subject.Concerns != nil {
		c.explain()
	}
	return c, nil
}

func (c *Case) findSeen() error {
	sent := c.job.Sent
	sameNonce, err := c.view.SentWith(c.job.Subject.ChainID, sent.From, sent.Nonce)
	if i := slices.IndexFunc(sameNonce, func(s store.Sent) bool { return *s.TxHash == sent.Hash && s.Item == c.name }); i >= 0 {
		c.seen = &sameNonce[i]
	}
	return err
}

// isRepeat reports whether the job brings no news of a transaction that has been seen.
func (c *Case) isRepeat() bool {
	switch {
	case c.seen == nil:
		return false
	case c.job.Source == verdict.ByGate:
		return c.isTooLateForGate() // a client that lost the gate's answer sends the same bytes again
	case c.job.Source == verdict.FromBlock:
		return c.seen.State == verdict.Mined // after a reorganisation it may have another outcome
	default:
		return true
	}
}

func (c *Case) isTooLateForGate() bool {
	return c.job.Source == verdict.ByGate && c.job.Simulation != nil && c.job.Simulation.Nonce > c.job.Sent.Nonce
}

// reopen leaves alone a verdict that has been settled or used in the meantime.
func (c *Case) reopen() (err error) {
	id := c.job.Rechecks
	c.Harmless = c.view.Successor(id) != nil || c.view.WasSent(id)
	c.Previous, err = Decoded(c.view.Verdict(id))
	return err
}

func nameOf(subject verdict.Subject, digest common.Hash) string {
	name := fmt.Sprint(subject.Kind, " ", request.Wallet(subject))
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

// Sending says which authorisation the job uses. The caller adds the terms.
func (c *Case) Sending() ledger.Sending {
	s := ledger.Sending{ChainID: c.job.Subject.ChainID, Digest: c.digest, Late: c.late, Twins: c.twins}
	if c.used != nil && !slices.Contains(c.used.Delegations, c.digest) {
		s.VerdictID = c.used.ID
	}
	return s
}

// Outcome says which nonces a mined job used, and which authorisations it carried out. The caller adds what it spent.
func (c *Case) Outcome() ledger.Outcome {
	j, mined, sim := c.job, c.job.Mined(), c.job.Simulation
	o := ledger.Outcome{
		ChainID: j.Subject.ChainID, Name: j.Sent.Hash.Hex() + c.name,
		Carrier:  ledger.Carrier{TxHash: j.Sent.Hash, Block: verdict.BlockRef{Number: uint64(mined.Block.Number), Hash: mined.Block.Hash}},
		Verdicts: slices.Clone(c.signed),
		Failed:   c.hasFailed(),
		Tangled:  mined.Tangled,
		Unread:   sim == nil && mined.Receipt.Status != 0,
	}
	if id := c.Sending().VerdictID; id != "" {
		o.Verdicts = append(o.Verdicts, id)
	}
	for _, candidate := range c.candidates {
		o.Digests = append(o.Digests, candidate.digest)
	}
	o.Nonces = c.ownNonces()
	if sim == nil {
		return o // the signatures in it are left to the chain's own word, as their outflows are not booked
	}
	for _, account := range sim.Accounts {
		if slices.Contains(mined.Apart, account.Account) {
			continue
		}
		o.Digests = append(o.Digests, mined.Executions(account.Account)...)
		o.Nonces = append(o.Nonces, mined.Cancellations(account.Account)...)
		for _, nonce := range mined.Payments(account.Account) {
			o.Nonces = append(o.Nonces, nonce)
			for a := range c.book.Under(o.ChainID, nonce) {
				o.Verdicts = append(o.Verdicts, a.ID)
			}
		}
	}
	for _, nonce := range sim.UsedNonces {
		if !slices.Contains(mined.Apart, nonce.Account) {
			o.Nonces = append(o.Nonces, nonce)
		}
	}
	return o
}

// hasFailed reports whether what the job books did not happen. In a tangled transaction, a failure may be another signature's.
func (c *Case) hasFailed() bool {
	mined, sim := c.job.Mined(), c.job.Simulation
	if mined.Receipt.Status == 0 {
		return true
	}
	// The status alone speaks for the calls that a wallet sends itself.
	isSender := c.job.Subject.Kind == verdict.Transaction && c.job.Subject.Concerns == nil
	if mined.Tangled || isSender && c.job.Meaning.ActsBesideSafes {
		return false
	}
	if sim == nil || sim.Failed == "" {
		return false
	}
	// A signature that went through may have called another's Safe, or a module, and the failure is then that one's.
	return !slices.ContainsFunc(sim.Accounts, func(account verdict.AccountChanges) bool { return mined.HasSucceeded(account.Account) })
}

// ownNonces returns the nonces that the subject itself is known to have used. A Safe's and a smart account's are used only if its own log says so.
func (c *Case) ownNonces() []chain.Nonce {
	var nonces []chain.Nonce
	subject, executions := c.job.Subject, c.job.Mined().Executions(*c.job.Wallet())
	switch nonce := c.job.Nonce(); {
	case subject.Kind == verdict.Transaction && nonce != nil:
		nonces = append(nonces, *nonce)
	case subject.Kind == verdict.SafeExecution && slices.Contains(executions, c.facts.Digest):
		nonces = append(nonces, *nonce)
	case c.Cover != nil && c.Cover.Subject.Kind == verdict.SafeExecution && slices.Contains(executions, c.Cover.Digest):
		nonces = append(nonces, chain.NonceOfSafe(c.Cover.Subject.SafeTx.Safe, c.Cover.Subject.SafeTx.Nonce))
	}
	for _, op := range c.job.OwnOperations(c.facts.Network) {
		nonces = append(nonces, op.Nonce)
	}
	return nonces
}

// Record notes how far the transaction has got, and which verdict speaks for it.
func (c *Case) Record(tx store.Tx, v *verdict.Verdict) (err error) {
	j := c.job
	if j.Sent == nil || j.Source == verdict.ByGate && !v.Authorises {
		return nil
	}
	record := store.Sent{
		Progress: verdict.Progress{VerdictID: v.ID, State: verdict.Pending, TxHash: &j.Sent.Hash},
		ChainID:  j.Subject.ChainID, From: j.Sent.From, Nonce: j.Sent.Nonce, Item: c.name, Digest: c.digest,
	}
	switch mined := j.Mined(); {
	case mined != nil:
		record.State, record.Failed = verdict.Mined, mined.Receipt.Status == 0
		record.Block = &verdict.BlockRef{Number: uint64(mined.Block.Number), Hash: mined.Block.Hash}
	case c.isLateNews():
		return nil
	case j.Subject.Kind == verdict.Transaction:
		record.Subject = &j.Subject
	}
	// The verdicts that led up to this one share its fate.
	sharers := slices.Concat([]string{v.ID}, c.drawn, c.twins)
	for _, earlier := range []*verdict.Verdict{c.Cover, c.Previous, c.Refusal} {
		if earlier != nil {
			sharers = append(sharers, earlier.ID)
		}
	}
	if c.used != nil {
		sharers = append(sharers, c.used.ID)
	}
	for _, id := range sharers {
		err = errors.Join(err, tx.Link(id, record))
	}
	if c.Cover != nil && j.Source == verdict.FromMempool {
		record.VerdictID = c.Cover.ID // which it is still held to when it is mined
	}
	return errors.Join(err, tx.PutSent(record))
}

// isLateNews reports whether more is known already of a transaction that is seen pending.
func (c *Case) isLateNews() bool {
	if c.seen == nil || c.seen.State == verdict.Reorged {
		return false
	}
	return c.job.Source != verdict.ByGate || c.seen.State != verdict.Pending
}

package sign

import (
	"errors"
	"slices"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/pipeline"
	"github.com/clearwatch/clearwatch/pipeline/reconcile"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

// noVerdict is the answer to a watcher's job that calls for none.
var noVerdict = json.RawMessage("null")

// apply writes all that follows from a judgement, and returns the verdict that answers its job.
// After an error it may have written a part, so the transaction must be rolled back.
func (s *Signer) apply(tx store.Tx, j *judgement) (json.RawMessage, error) {
	if err := errors.Join(j.book.Apply(), j.memory.Apply(tx)); err != nil {
		return nil, err
	}
	if j.verdict != nil {
		return s.appendVerdict(tx, j)
	}
	stored, err := reconcile.Decoded(j.stored)
	if err != nil {
		return nil, err
	}
	if err := j.requeue(tx, stored); err != nil {
		return nil, err
	}
	switch {
	case j.stored == nil:
		return noVerdict, nil
	case j.past == nil:
		// The job is a repeat, so all else that follows from it was written the first time.
		return j.stored, nil
	default:
		return j.stored, j.remember(tx, stored)
	}
}

// appendVerdict stores a new verdict, with all that follows from it.
func (s *Signer) appendVerdict(tx store.Tx, j *judgement) (json.RawMessage, error) {
	v := j.verdict
	if err := s.refuseRepeats(tx, j); err != nil {
		return nil, err
	}
	sealed, err := s.seal(tx, v)
	if err != nil {
		return nil, err
	}
	// With no past, the verdict only refuses a repeat or gives the operator's word. That leaves nothing to remember, and raises no alert.
	if err := j.updateQueue(tx, v); err != nil || j.past == nil {
		return sealed, err
	}
	return sealed, errors.Join(j.remember(tx, v), raiseAlert(tx, j.in, v), pauseIfMeant(tx, j.in, v))
}

// seal links a verdict to the one before, signs it and adds it to the log.
func (s *Signer) seal(tx store.Tx, v *verdict.Verdict) (json.RawMessage, error) {
	v.Seq, v.Prev = tx.Head()
	v.Seq++
	if !v.Source.IsWatcher() {
		v.NextStep = verdict.NextStep(v)
	}
	sealed, err := s.Identity.Seal(v)
	if err != nil {
		return nil, errors.Join(err, pipeline.ErrUnjudgeable)
	}
	return sealed, tx.AddVerdict(v, sealed)
}

// remember writes what later jobs will want to know of this one, given the verdict that speaks for it.
func (j *judgement) remember(tx store.Tx, v *verdict.Verdict) error {
	return errors.Join(j.past.Record(tx, v), j.rememberPayees(tx, v), j.rememberTokens(tx, v), j.rememberPurchase(tx, v))
}

// rememberPayees notes whom a safe request pays directly. Until that is mined, it also notes the verdict, whose fate will tell.
func (j *judgement) rememberPayees(tx store.Tx, v *verdict.Verdict) error {
	in := j.in
	isPaid := in.Mined() != nil && in.Simulation.Succeeded() && v.Decision == verdict.Safe && !in.IsThirdParty()
	isNewlyAuthorised := j.verdict != nil && v.Authorises
	if !isPaid && !isNewlyAuthorised {
		return nil
	}
	for _, payment := range in.DirectTransfers() {
		if !in.IsOurs(payment.From) {
			continue
		}
		payee := store.Payee{Payer: payment.From, Address: payment.To, ChainID: in.Network.ID}
		if !isPaid && !slices.Contains(j.paidForGood, payment.To) {
			payee.VerdictID = v.ID
		}
		if err := tx.PutPayee(payee); err != nil {
			return err
		}
	}
	return nil
}

// rememberTokens notes the tokens in what a wallet has signed or may sign. Only their logs count in a stranger's transaction.
func (j *judgement) rememberTokens(tx store.Tx, v *verdict.Verdict) error {
	isOwn := j.in.Subject.Concerns == nil && (v.Authorises || j.in.Mined() != nil)
	if !isOwn {
		return nil
	}
	for _, account := range j.in.Run().Accounts {
		for _, token := range account.Tokens() {
			if err := tx.PutDealing(store.Dealing{ChainID: j.in.Network.ID, Wallet: account.Account, Token: token}); err != nil {
				return err
			}
		}
	}
	return nil
}

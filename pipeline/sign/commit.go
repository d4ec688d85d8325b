package sign

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/clearwatch/clearwatch/pipeline"
	"github.com/clearwatch/clearwatch/pipeline/reconcile"
	"github.com/clearwatch/clearwatch/pipeline/rules"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

// nothing is the answer to a watcher's job that calls for no verdict.
var nothing = json.RawMessage("null")

// apply writes all that follows from a judgement, and returns the verdict that answers its job.
// After an error it may have written a part, so the transaction must be rolled back.
func (s *Signer) apply(tx store.Tx, j *judgement) (json.RawMessage, error) {
	if err := errors.Join(j.book.Apply(), j.memory.Apply(tx)); err != nil {
		return nil, err
	}
	switch {
	case j.verdict != nil:
		return s.appendVerdict(tx, j)
	case j.standing == nil:
		return nothing, nil
	case j.past == nil:
		return j.standing, nil
	}
	standing, err := reconcile.Decoded(j.standing)
	if err != nil {
		return nil, err
	}
	return j.standing, errors.Join(j.past.Record(tx, standing), j.notePayees(tx, standing), j.noteDealings(tx, standing))
}

func (s *Signer) appendVerdict(tx store.Tx, j *judgement) (json.RawMessage, error) {
	v := j.verdict
	v.Seq, v.Prev = tx.Head()
	v.Seq++
	sealed, err := s.Identity.Seal(v)
	if err != nil {
		return nil, errors.Join(err, pipeline.ErrUnjudgeable)
	}
	if err := tx.AddVerdict(v, sealed); err != nil || j.past == nil {
		return sealed, err
	}
	return sealed, errors.Join(j.past.Record(tx, v), j.notePayees(tx, v), j.noteDealings(tx, v), alert(tx, j.facts, v))
}

// notePayees remembers whom a safe request pays. Until that is mined, it also remembers the verdict, whose fate will tell.
func (j *judgement) notePayees(tx store.Tx, v *verdict.Verdict) (err error) {
	facts := j.facts
	isPaid := facts.Mined() != nil && facts.Simulation.Succeeded() && v.Decision == verdict.Safe && !facts.IsThirdParty()
	if !isPaid && (j.verdict == nil || !v.Authorises) {
		return nil
	}
	for _, payment := range facts.Payees() {
		payee := store.Payee{Payer: payment.From, Address: payment.To, ChainID: facts.Network.ID}
		if !isPaid && !slices.Contains(j.paidForGood, payment.To) {
			payee.VerdictID = v.ID
		}
		err = errors.Join(err, tx.PutPayee(payee))
	}
	return err
}

// noteDealings remembers the tokens in what a wallet has signed or may sign. Only their logs count in a stranger's transaction.
func (j *judgement) noteDealings(tx store.Tx, v *verdict.Verdict) error {
	facts := j.facts
	isOwn := facts.Subject.Concerns == nil && (v.Authorises || facts.Mined() != nil)
	if !isOwn || !facts.Simulation.Succeeded() {
		return nil
	}
	for _, account := range facts.Simulation.Accounts {
		for _, token := range account.Tokens() {
			if err := tx.PutDealing(store.Dealing{ChainID: facts.Network.ID, Wallet: account.Account, Token: token}); err != nil {
				return err
			}
		}
	}
	return nil
}

// alert raises what is news in a verdict.
func alert(tx store.Tx, facts rules.Facts, v *verdict.Verdict) error {
	news, isNews := facts.News(v.Findings)
	if !isNews || v.DryRun || v.Source == verdict.Recheck || facts.Settles != nil && !facts.Settles.Approve { // of which the operator knows
		return nil
	}
	event, severity := v.ID, verdict.Warning
	if facts.Sent != nil && v.Source != verdict.ByGate {
		event = fmt.Sprint(v.ChainID, v.Wallet, v.Digest, news.Code)
	}
	if v.Decision == verdict.Reject {
		severity = verdict.Critical
	}
	message := fmt.Sprintf("%s: %s. %s", v.Decision, v.Summary, news.Message)
	if i := slices.IndexFunc(v.Findings, func(f verdict.Finding) bool { return f != news && f.Severity == verdict.SeverityReject }); i >= 0 && facts.Sent != nil {
		message += " " + v.Findings[i].Message
	}
	token, isRepeatable := facts.MerelyLoggedBy()
	if isRepeatable {
		event = fmt.Sprint("logged ", v.ChainID, v.Wallet, token, v.CreatedAt.UTC().Format(time.DateOnly))
	}
	raised := verdict.NewAlert(event, verdict.AlertCode(news.Code), severity, v.ChainID, message)
	raised.CreatedAt, raised.Wallet, raised.VerdictID = v.CreatedAt, v.Wallet, v.ID
	if isRepeatable {
		return tx.CountAlert(raised, uint64(facts.Mined().Block.Number), 1)
	}
	return tx.AddAlert(raised)
}

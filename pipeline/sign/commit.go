package sign

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/clearwatch/clearwatch/pipeline"
	"github.com/clearwatch/clearwatch/pipeline/reconcile"
	"github.com/clearwatch/clearwatch/pipeline/reliance"
	"github.com/clearwatch/clearwatch/pipeline/rules"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

// nothing is the answer to a watcher's job that calls for no verdict.
var nothing = json.RawMessage("null")

// append writes all that follows from one job.
func (s *Signer) append(tx store.Tx, e *entry) error {
	job := e.job
	if e.sealed = tx.Verdict(job.ID); e.sealed != nil {
		return nil
	}
	if e.sealed = nothing; job.Overtaken {
		return nil
	}
	// What is mined or proposed can wait for the node. What is pending cannot wait long.
	if canWait := job.Source == verdict.FromBlock || job.Source == verdict.FromSafe; len(job.Failures) > 0 && (job.Patient || canWait && job.Block == nil) {
		return refusal{errors.New(job.Failures[0].Cause)}
	}
	v, facts, past, err := s.judge(tx, job)
	switch {
	case err != nil || past.Harmless:
		return err
	case past.Stands != "":
		e.sealed = tx.Verdict(past.Stands)
		standing, err := reconcile.Decoded(e.sealed)
		if err == nil && job.Mined() != nil && job.Mined().Receipt.Status == 0 && past.Cover != nil && !past.Part && job.Sent.From == *standing.Wallet {
			err = tx.Release(standing.ID) // it has failed for good, and spent nothing
		}
		return cmp.Or(err, past.Record(standing))
	}
	v.Seq, v.Prev = tx.Head()
	v.Seq++
	if e.sealed, err = s.Identity.Seal(v); err != nil {
		return refusal{errors.Join(err, pipeline.ErrUnjudgeable)}
	}
	e.verdict = v
	if err := tx.AddVerdict(v, e.sealed); err != nil {
		return err
	}
	return errors.Join(past.Record(v), account(tx, facts, v), alert(tx, facts, v))
}

// account enters in the ledger what a verdict allows, or finds to have happened.
func account(tx store.Tx, facts rules.Facts, v *verdict.Verdict) (err error) {
	if facts.Onlooks() {
		return nil
	}
	signedMessage := v.Source == verdict.FromSafe && v.Decision == verdict.Safe && v.Subject.Kind != verdict.SafeExecution
	if v.Authorises || signedMessage && facts.Previous == nil {
		err = reconcile.FileClaims(tx, facts, v)
	}
	if v.Authorises && facts.Settles != nil {
		err = errors.Join(err, reliance.Accept(tx, facts.Job))
	}
	switch {
	case v.Authorises:
		return errors.Join(err, tx.AuthoriseParts(reconcile.Parts(v, facts.Network)), book(tx, facts, v))
	case v.Source == verdict.FromMempool && facts.Cover == nil: // it is on its way, and shares its nonce's reservation once it is mined
	case facts.Mined() == nil, facts.Cover != nil && !facts.Simulation.Succeeded(): // so any reservation stands
		return err
	case facts.Cover != nil: // what happened takes the place of what was reserved
		if !facts.Part {
			err = tx.Release(facts.Cover.ID)
		}
		var spendsErr error
		facts.Spends, spendsErr = spendsOf(tx, facts)
		err = errors.Join(err, spendsErr)
	}
	return errors.Join(err, book(tx, facts, v))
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
	raised := verdict.NewAlert(event, news.Code, severity, v.ChainID, message)
	raised.CreatedAt, raised.Wallet, raised.VerdictID = v.CreatedAt, v.Wallet, v.ID
	return tx.AddAlert(raised)
}

package sign

import (
	"encoding/json"
	"errors"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/pipeline"
	"github.com/clearwatch/clearwatch/pipeline/reconcile"
	"github.com/clearwatch/clearwatch/pipeline/reliance"
	"github.com/clearwatch/clearwatch/pipeline/rules"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/store/ledger"
	"github.com/clearwatch/clearwatch/verdict"
)

// judgement is all that follows from one job, before any of it is written.
type judgement struct {
	view  store.View
	facts rules.Facts
	past  *reconcile.Case // nil if the job has been judged before

	// Of the earlier payees that end like one of the parties: those whose payment was made, and whether another's is still open.
	paidForGood  []common.Address
	hasOpenPayee bool

	// At most one of these is set. A watcher's job may call for no verdict at all.
	verdict  *verdict.Verdict // a new one, which lacks only its place in the log and its proof
	standing json.RawMessage  // a stored one, which says it all

	// The change sets.
	book   *ledger.Ledger
	memory *reliance.Memory
}

// errLedgerBehind asks for the job to be judged again, once the chain has been asked about its wallet's reservations.
var errLedgerBehind = errors.New("the ledger may be behind the chain")

// judge only reads. It runs in the transaction that stores the verdict, so no other can use the same budget.
func (s *Signer) judge(view store.View, e *entry) (*judgement, error) {
	job, now := e.job, s.Clock.Now()
	j := &judgement{
		view: view, book: view.Ledger(now), memory: reliance.Open(view),
		facts: rules.Facts{Job: job, Network: s.Chains[job.Subject.ChainID].Network, Policy: s.Policy.Load(), Now: now},
	}
	var err error
	if first := view.Verdict(job.ID); first != nil {
		err = s.judgeRepeat(j, e, first)
	} else if !job.Overtaken {
		err = s.judgeAnew(j, e)
	}
	if err != nil {
		return nil, err
	}
	return j, j.book.Err()
}

func (s *Signer) judgeAnew(j *judgement, e *entry) (err error) {
	job := j.facts.Job
	// What is mined or proposed can wait for the node. What is pending cannot wait long.
	canWait := job.Source == verdict.FromBlock || job.Source == verdict.FromSafe
	if len(job.Failures) > 0 && (job.RetryOnFailure || canWait && job.Block == nil) {
		return errors.New(job.Failures[0].Cause)
	}
	if job.PolicyHash != "" && job.PolicyHash != j.facts.Policy.Hash {
		return pipeline.ErrReloaded
	}
	if j.facts.Digest, err = request.Digest(job.Subject, job.Versions); err != nil {
		return errors.Join(err, pipeline.ErrUnjudgeable)
	}
	if j.past, err = reconcile.Open(j.view, j.book, j.facts); err != nil {
		return err
	}
	j.facts.Match = j.past.Match
	if j.past.Harmless || j.past.StandingID != "" {
		j.standing = j.view.Verdict(j.past.StandingID)
		if job.Mined() != nil && j.isBooked() {
			j.tryBooking() // what needs no verdict has still left
		}
		return nil
	}
	if err := j.recall(e.waiting); err != nil {
		return err
	}
	findings := rules.Apply(j.facts)
	if !e.refreshed && j.hangsOnReservations(findings) {
		return errLedgerBehind
	}
	switch {
	case j.past.Cover != nil && verdict.Decide(findings) == verdict.Safe:
		j.standing = j.view.Verdict(j.past.Cover.ID)
	case j.facts.Repeats(findings):
		j.standing = j.view.Verdict(j.past.Previous.ID)
	default:
		j.verdict = s.verdictOf(j.facts, findings)
	}
	return j.settleLedger(findings)
}

// isBooked reports whether the ledger takes the job in. It has no business with an address that is only watched.
func (j *judgement) isBooked() bool {
	return j.facts.Wallet() != nil && !j.facts.IsThirdParty() && !j.past.Booked
}

// hangsOnReservations reports whether a caller's answer could change if the chain were asked what has become of earlier requests.
// Asking for every request would cost a round trip, so it is done only then.
func (j *judgement) hangsOnReservations(findings []verdict.Finding) bool {
	facts := j.facts
	if !facts.Source.Asks() || facts.Block == nil {
		return false
	}
	isReserved := facts.Fees.Reserved.Sign() > 0 || slices.ContainsFunc(facts.Spends, func(s rules.Spend) bool { return s.Reserved.Sign() > 0 })
	return isReserved && slices.ContainsFunc(findings, rules.IsAboutBudget) ||
		j.hasOpenPayee && slices.ContainsFunc(findings, rules.IsAboutPayee)
}

// settleLedger keeps the booking that was tried if the request is authorised or out already, and adds what the verdict changes.
func (j *judgement) settleLedger(findings []verdict.Finding) error {
	facts, v := j.facts, j.verdict
	isOut := facts.Source == verdict.FromMempool || facts.Source == verdict.FromBlock
	passesGate := facts.Source == verdict.ByGate && facts.Cover != nil && verdict.Decide(findings) == verdict.Safe
	if !isOut && !passesGate && (v == nil || !v.Authorises) {
		if err := j.book.Err(); err != nil {
			return err
		}
		j.book = j.view.Ledger(facts.Now)
	}
	if v == nil || facts.IsThirdParty() {
		return nil
	}
	j.book.Supersede(v.Supersedes)
	isSafesMessage := v.Source == verdict.FromSafe && v.Subject.Kind != verdict.SafeExecution
	if v.Authorises || isSafesMessage && v.Decision == verdict.Safe && facts.Previous == nil {
		reconcile.FileClaims(j.book, facts, v)
	}
	if v.Authorises && facts.Settles != nil {
		return j.memory.Accept(facts.Job)
	}
	return nil
}

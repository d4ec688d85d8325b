package sign

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/pipeline"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/pipeline/reconcile"
	"github.com/clearwatch/clearwatch/pipeline/reliance"
	"github.com/clearwatch/clearwatch/pipeline/rules"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/store/ledger"
	"github.com/clearwatch/clearwatch/verdict"
)

// judgement is all that follows from one job, before any of it is written.
type judgement struct {
	view store.View
	in   rules.Input
	// past sets the job against earlier verdicts. It is nil if the job is a repeat of one with a verdict,
	// was overtaken, denies a review or approves a retry.
	past *reconcile.Case

	// paidForGood are the earlier payees that end like one of the parties, and whose payment was made.
	paidForGood []common.Address
	// hasOpenPayee is set if the payment to another such payee may still turn out not to be made.
	hasOpenPayee bool
	// earlierPayments are those for the same purchase that are or can still be settled.
	earlierPayments []store.Payment

	// allowances has what the chain lets some spenders take, and unaskedSpenders has those that the booking missed in it.
	allowances      map[spender]rights
	unaskedSpenders []spender

	// usedNonces are those that a mined job has used.
	usedNonces []chain.Nonce

	// sureUse is the ledger as it would be if a job at the gate took its share out of its verdict's reservation, or nil.
	sureUse *ledger.Ledger
	// wasHeldToBudgets is set if that verdict is live, and fitted the budgets of the policy that is now in force.
	wasHeldToBudgets bool

	// usesApproval is set if the job is the one retry that an approval covers.
	usesApproval bool

	// The answer is a new verdict, which lacks only its place in the log and its proof, or a stored one that says it all.
	// A watcher's job may call for neither.
	verdict *verdict.Verdict
	stored  json.RawMessage

	// These gather changes to the ledger and to what is remembered of contracts. Nothing is written until apply.
	book   *ledger.Ledger
	memory *reliance.Memory
}

// errLedgerBehind asks for the job to be judged again, once the chain has been asked about its wallet's reservations.
var errLedgerBehind = errors.New("the ledger may be behind the chain")

// judge only reads. It runs in the transaction that stores the verdict, so no other can use the same budget.
func (s *Signer) judge(view store.View, e *entry) (*judgement, error) {
	now := s.Clock.Now()
	facts := job.Facts{Job: e.job, Network: s.Chains[e.job.Subject.ChainID].Network, Policy: e.job.PolicyUnder(s.Policy.Load())}
	j := &judgement{view: view, in: rules.Input{Facts: facts, Now: now}, book: view.Ledger(now), memory: reliance.Open(view)}
	j.allowances = e.allowances
	j.in.Pauses = j.book.Pauses()
	var err error
	first := view.Verdict(e.job.ID)
	switch {
	case first != nil:
		err = j.answerRepeat(e, first)
	case view.WasDropped(e.job.ID):
		// A new verdict could have the request carried out twice.
		err = fmt.Errorf("this request has had the verdict %s, which retention has dropped, so %w", e.job.ID, pipeline.ErrUnjudgeable)
	case e.job.IsDenial():
		err = j.deny()
	case e.job.Settles != nil && len(rules.Paused(j.in)) > 0:
		// A verdict would close the review, which the operator may still want to approve after the pause.
		err = cmp.Or(j.recallReview(), store.ErrPaused)
	case e.job.WillRetry && e.job.Settles != nil:
		err = j.approveRetry()
	case !e.job.Overtaken:
		err = j.judgeAnew(e, s.Version)
	}
	if err != nil {
		return nil, err
	}
	return j, j.book.Err()
}

// judgeAnew matches the job to earlier verdicts, tries its booking, runs the rules, and keeps the booking if the verdict calls for it.
func (j *judgement) judgeAnew(e *entry, version string) error {
	if err := j.matchToPast(e.activity); err != nil {
		return err
	}
	if err := j.checkReach(); err != nil {
		return err
	}
	if j.past.NeedsNoVerdict || j.past.StandingID != "" {
		j.stored = j.view.Verdict(j.past.StandingID)
		// What needs no new verdict has still left.
		if j.in.Mined() != nil && j.needsBooking() {
			j.tryBooking()
		}
		return nil
	}
	if err := errors.Join(j.recall(), j.recallPurchase(e.paymentUses)); err != nil {
		return err
	}
	if err := j.bookRequest(e.waiting); err != nil {
		return err
	}

	j.in.ContestedLoans = append(j.in.ContestedLoans, e.contestedLoans...)
	findings := rules.Apply(j.in)
	if !e.refreshed && j.hangsOnReservations(findings) {
		e.contestedLoans = j.in.ContestedLoans
		e.spenders = j.unaskedSpenders
		return errLedgerBehind
	}
	if err := j.answerRetry(e, findings, version); err != nil {
		return err
	}
	if !j.isAnswered() {
		j.answer(findings, version)
	}

	if !j.keepsBooking(verdict.Decide(findings) == verdict.Safe) {
		if err := j.book.Err(); err != nil {
			return err
		}
		// An empty change set takes the place of the one with the trial booking.
		j.book = j.view.Ledger(j.in.Now)
	}
	return j.noteVerdict()
}

func (j *judgement) isAnswered() bool { return j.verdict != nil || j.stored != nil }

// answer gives an earlier verdict if that authorises this very use, or has already said the same. Otherwise it makes a new one.
func (j *judgement) answer(findings []verdict.Finding, version string) {
	decision := verdict.Decide(findings)
	// answerRetry has found no open review whose approval would cover it, so an earlier one that only looks the same will not do.
	needsOwnReview := j.in.Source == verdict.ByGate && decision == verdict.Review
	switch {
	case j.in.Cover != nil && decision == verdict.Safe:
		j.stored = j.view.Verdict(j.in.Cover.ID)
	case !needsOwnReview && rules.Repeats(j.in, findings):
		j.stored = j.view.Verdict(j.in.Previous.ID)
	default:
		j.verdict = newVerdict(j.in, findings, version)
		if j.in.Source.IsWatcher() {
			j.verdict.Agent = j.past.Agent()
		}
	}
}

// matchToPast refuses a job that should be tried again, and sets any other against the store.
func (j *judgement) matchToPast(activity reconcile.Activity) (err error) {
	in := &j.in
	// What is mined or proposed can wait for the node. What is pending cannot wait long.
	canWait := in.Source == verdict.FromBlock || in.Source == verdict.FromSafe
	if len(in.Failures) > 0 && (in.RetryOnFailure || canWait && in.Block == nil) {
		return errors.New(in.Failures[0].Cause)
	}
	if in.PolicyHash != "" && in.PolicyHash != in.Policy.Hash {
		return pipeline.ErrReloaded
	}
	in.Digest, err = request.Digest(in.Subject, in.Versions)
	if err != nil {
		return errors.Join(err, pipeline.ErrUnjudgeable)
	}
	j.past, err = reconcile.Open(j.view, j.book, *in, activity)
	if err != nil {
		return err
	}
	in.Match = j.past.Match
	return nil
}

// hangsOnReservations reports whether a caller's answer could change if the chain were asked what has become of earlier requests.
// Asking for every request would cost a round trip, so it is done only then.
func (j *judgement) hangsOnReservations(findings []verdict.Finding) bool {
	if !j.in.Source.CanAuthorise() || j.in.Block == nil {
		return false
	}
	if len(j.unaskedSpenders) > 0 {
		return true
	}
	// A later answer can hang on this look too.
	if j.needsBooking() && j.book.HasOverdueUnbound(j.in.Network.ID, *j.in.Wallet()) {
		return true
	}
	hasReserved := func(spend rules.Spend) bool { return spend.Reserved.Sign() > 0 }
	isReserved := j.in.Fees.Reserved.Sign() > 0 || slices.ContainsFunc(j.in.Spends, hasReserved)
	for _, dollars := range j.in.Dollars {
		isReserved = isReserved || dollars.Reserved.Sign() > 0
	}
	return isReserved && slices.ContainsFunc(findings, rules.IsAboutBudget) || len(j.in.ContestedLoans) > 0 ||
		j.hasOpenPayee && slices.ContainsFunc(findings, rules.IsAboutPayee)
}

// keepsBooking reports whether the request can take effect, because it is authorised, passes the gate or is out already.
func (j *judgement) keepsBooking(isSafe bool) bool {
	passesGate := j.in.Source == verdict.ByGate && j.in.Cover != nil && isSafe
	isAuthorised := j.verdict != nil && j.verdict.Authorises
	return isAuthorised || passesGate || j.in.IsSeenSent()
}

// noteVerdict adds what a new verdict changes beside its booking.
func (j *judgement) noteVerdict() error {
	v := j.verdict
	if v == nil || j.in.IsThirdParty() {
		return nil
	}
	j.noteReview(v)
	j.book.Supersede(v.Supersedes)
	isSafesMessage := v.Source == verdict.FromSafe && v.Subject.Kind != verdict.SafeExecution
	if v.Authorises || isSafesMessage && v.Decision == verdict.Safe && j.in.Previous == nil {
		reconcile.FileClaims(j.book, j.in, v)
	}
	// The operator's approval also accepts any change of code that it was shown.
	if v.Authorises && (j.in.Settles != nil || j.usesApproval) {
		return j.memory.Accept(j.in.Job)
	}
	return nil
}

package sign

import (
	"slices"

	"github.com/clearwatch/clearwatch/internal/outline"
	"github.com/clearwatch/clearwatch/pipeline/reconcile"
	"github.com/clearwatch/clearwatch/pipeline/rules"
	"github.com/clearwatch/clearwatch/store/ledger"
	"github.com/clearwatch/clearwatch/verdict"
)

// noteReview keeps the ledger's reviews in step with a new verdict.
func (j *judgement) noteReview(v *verdict.Verdict) {
	if v.WillRetry && !v.DryRun && v.Decision == verdict.Review {
		j.book.OpenReview(v.ID, j.retryTerms())
	}
}

// retryTerms reads the ledger without the request's own trial booking.
func (j *judgement) retryTerms() outline.Terms {
	terms := rules.RetryTerms(j.in)
	nonce := j.in.Nonce()
	if nonce == nil {
		return terms
	}
	terms.Nonce = nonce.Value
	for authorisation := range j.view.Ledger(j.in.Now).ByNonce(j.in.Network.ID, *nonce) {
		terms.IsReplacement = terms.IsReplacement || authorisation.State == ledger.Sent
	}
	return terms
}

// retry is a request, as judged on its own, that has the shape of some earlier reviews.
type retry struct {
	*judgement
	rules.Attempt
	entry    *entry
	version  string
	decision verdict.Decision

	// own are the reviews that are meant as this very request.
	own map[ledger.ReviewState][]*ledger.Review
	// otherApprovals are those of requests with other amounts.
	otherApprovals []*ledger.Review
	// uncovered says why an approval does not cover the request, if there is such an approval.
	uncovered *verdict.Finding
}

// answerRetry gives the judgement its answer if an earlier review has a say in the request, and otherwise leaves it with none.
// All of it happens in the store's one write transaction, so no two requests can use one approval.
func (j *judgement) answerRetry(e *entry, findings []verdict.Finding, version string) error {
	isAsked := j.in.Source == verdict.Intent || j.in.Source == verdict.ByGate
	decision := verdict.Decide(findings)
	// The gate relays what a verdict covers without a further approval, such as the retry that a signer has just asked about.
	isCovered := j.in.Cover != nil && decision == verdict.Safe
	if !j.in.WillRetry || !isAsked || j.in.DryRun || isCovered {
		return nil
	}
	reviews := slices.Collect(j.book.ReviewsOf(rules.RetryShape(j.in).Shape))
	if len(reviews) == 0 {
		return nil
	}
	attempt := rules.Attempt{Terms: j.retryTerms(), Findings: findings}
	r := &retry{judgement: j, Attempt: attempt, entry: e, version: version, decision: decision}
	r.sortReviews(reviews)
	// An approval comes before a denial, since the operator may have denied one of two reviews as a duplicate.
	steps := []func() error{r.useOwnApproval, r.repeatDenial, r.endReview, r.repeatReview, r.useOtherApproval, r.askAgain}
	for _, step := range steps {
		err := step()
		if err != nil || j.isAnswered() {
			return err
		}
	}
	return nil
}

func (r *retry) sortReviews(reviews []*ledger.Review) {
	r.own = map[ledger.ReviewState][]*ledger.Review{}
	for _, review := range reviews {
		switch {
		case r.Terms.IsAlike(review.Terms):
			r.own[review.State] = append(r.own[review.State], review)
		case review.State == ledger.ReviewApproved:
			r.otherApprovals = append(r.otherApprovals, review)
		}
	}
}

func (r *retry) useOwnApproval() error {
	return r.useApproval(r.own[ledger.ReviewApproved])
}

// useOtherApproval lets a request that has no review of its own pass under the approval of a larger one.
// One that needs no approval must not use that up.
func (r *retry) useOtherApproval() error {
	if r.decision == verdict.Safe {
		return nil
	}
	return r.useApproval(r.otherApprovals)
}

// useApproval lets the request through under the first of some approvals that covers it.
func (r *retry) useApproval(approvals []*ledger.Review) error {
	for _, approval := range approvals {
		why, err := r.tryApproval(approval)
		if err != nil || why == "" {
			return err
		}
		if r.uncovered == nil {
			r.uncovered = new(rules.UncoveredRetry(approval.ID, why))
		}
	}
	return nil
}

// tryApproval judges the request again as an approval's retry. It keeps that judgement, or says why the approval does not cover it.
func (r *retry) tryApproval(approval *ledger.Review) (why string, err error) {
	shown, err := reconcile.Decoded(r.view.Verdict(approval.ShownID))
	if err != nil {
		return "", err
	}
	if r.isAnotherAgents(shown) {
		return "it was given to another agent", nil
	}
	if r.in.Block == nil {
		return "the chain could not be read", nil
	}
	if r.mayHaveBeenSent(shown) {
		return "the transaction that was stopped may have reached the chain by another way", nil
	}
	// The booking differs if the review took the place of an authorisation, whose reservation the retry then takes over.
	trial := *r.judgement
	trial.book = r.view.Ledger(r.in.Now)
	trial.in.Spends = nil
	trial.in.Earlier = shown
	trial.usesApproval = true
	if err := trial.bookRequest(r.entry.waiting); err != nil {
		return "", err
	}
	findings := rules.Apply(trial.in)
	why = rules.WorseRetry(trial.in, rules.Attempt{Terms: r.Terms, Findings: findings}, shown, approval.Terms)
	if why != "" {
		return why, trial.book.Err()
	}
	trial.verdict = newVerdict(trial.in, rules.ApprovedRetry(findings, approval.ID), r.version)
	trial.verdict.Supersedes = approval.ID
	*r.judgement = trial
	return "", nil
}

// isAnotherAgents reports whether a review was asked for by another agent that shares the wallet. The operator
// decides on the word of the agent that a review names. One that names none is the operator's own, or of an earlier release.
func (r *retry) isAnotherAgents(shown *verdict.Verdict) bool {
	return shown.Agent != "" && shown.Agent != r.in.Agent
}

// mayHaveBeenSent reports whether a review's transaction was signed, and its nonce has gone to one that nobody saw.
func (r *retry) mayHaveBeenSent(shown *verdict.Verdict) bool {
	if shown.TxHash == nil || shown.Subject.Kind != verdict.Transaction {
		return false
	}
	nonce := *shown.Subject.Nonce
	return r.in.Run().Nonce > nonce && !r.view.HasSeen(shown.ChainID, *shown.Wallet, nonce)
}

// repeatDenial answers with the operator's denial of the same request.
func (r *retry) repeatDenial() error {
	denials := r.own[ledger.ReviewDenied]
	if len(denials) > 0 {
		r.stored = r.view.Verdict(denials[0].ID)
	}
	return nil
}

// endReview has a request that now passes on its own take the place of its approval or its review, which could else allow it once more.
func (r *retry) endReview() error {
	waiting := slices.Concat(r.own[ledger.ReviewApproved], r.own[ledger.ReviewOpen])
	if r.decision == verdict.Safe && len(waiting) > 0 {
		r.verdict = newVerdict(r.in, r.Findings, r.version)
		r.verdict.Supersedes = waiting[0].ID
	}
	return nil
}

// repeatReview answers with an open review whose approval would cover the request.
func (r *retry) repeatReview() error {
	if r.decision != verdict.Review {
		return nil
	}
	for _, open := range r.own[ledger.ReviewOpen] {
		// This spares decoding the verdict.
		if r.Terms.WorseThan(open.Terms) != "" {
			continue
		}
		sealed := r.view.Verdict(open.ID)
		shown, err := reconcile.Decoded(sealed)
		if err != nil {
			return err
		}
		if r.isAnotherAgents(shown) {
			continue
		}
		if rules.WorseRetry(r.in, r.Attempt, shown, open.Terms) == "" && !r.mayHaveBeenSent(shown) {
			r.stored = sealed
			return nil
		}
	}
	return nil
}

// askAgain opens a new review that says why an approval did not do.
func (r *retry) askAgain() error {
	if r.uncovered != nil && r.decision == verdict.Review {
		r.verdict = newVerdict(r.in, append(r.Findings, *r.uncovered), r.version)
	}
	return nil
}

package sign

import (
	"cmp"

	"github.com/clearwatch/clearwatch/pipeline/rules"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/store/ledger"
	"github.com/clearwatch/clearwatch/verdict"
)

// This file has the two answers that are only the operator's word on a review as it was shown. Any other approval is judged anew.

// deny answers the operator's denial.
func (j *judgement) deny() error {
	if err := j.recallReview(); err != nil {
		return err
	}
	review := j.in.Earlier
	if review.WillRetry {
		j.book.DecideReview(review.ID, j.in.ID, false)
	}
	j.book.Supersede(review.ID)
	j.verdict = j.wordOn(*review, rules.Denial(review.Findings))
	j.verdict.ExpiresAt = j.in.Now.Add(verdict.Lifetime)
	return nil
}

// approveRetry answers the operator's approval of a request that will be retried. It leaves it to
// the retry to be judged on fresh state: by now the review's own deadline or nonce may well be gone.
func (j *judgement) approveRetry() error {
	if err := j.recallReview(); err != nil {
		return err
	}
	review := j.in.Earlier
	if !j.book.DecideReview(review.ID, j.in.ID, true) {
		return cmp.Or(j.book.Err(), store.ErrSettled)
	}
	j.book.LetPauseEnd(j.in.ID, rules.AccountsAtStake(j.in.Facts))
	j.verdict = j.wordOn(*review, rules.ApprovalOfRetry(review.Findings))
	j.verdict.ExpiresAt = j.in.Now.Add(ledger.ApprovalLifetime)
	return nil
}

// wordOn makes the copy of a review that takes its place.
func (j *judgement) wordOn(review verdict.Verdict, findings []verdict.Finding) *verdict.Verdict {
	v := review
	v.ID = j.in.ID
	v.Supersedes = review.ID
	v.CreatedAt = j.in.Now
	v.Source = verdict.ByOperator
	v.Decision = verdict.Decide(findings)
	v.Findings = findings
	v.Exceeded = nil
	v.BudgetsAfter = nil
	v.Proof = nil
	return &v
}

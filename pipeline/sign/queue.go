package sign

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/google/uuid"

	"github.com/clearwatch/clearwatch/pipeline/reconcile"
	"github.com/clearwatch/clearwatch/pipeline/rules"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

// requireWaiting refuses the operator's word on a review that has left the queue. It runs in the
// transaction that stores that word, so of two decisions on one entry only the first is taken.
func (j *judgement) requireWaiting(reviewID string) error {
	if j.view.Successor(reviewID) != nil {
		return store.ErrSettled
	}
	status, err := j.view.Status(reviewID, j.in.Now)
	if err != nil || status.Present == verdict.IsWaiting {
		return err
	}
	return fmt.Errorf("verdict %s is %s, so %w", reviewID, status.Present, store.ErrNotOpen)
}

// refuseRepeats answers the other reviews of a request that the operator decides. Each gets a refusal of its own, because
// if their senders were led to the approval, each of them would sign it. They come before the decision, which is the last word.
func (s *Signer) refuseRepeats(tx store.Tx, j *judgement) error {
	settles := j.in.Settles
	if settles == nil || j.verdict.Supersedes != settles.VerdictID || j.verdict.Decision == verdict.Review {
		return nil
	}
	repeats, err := tx.Repeats(settles.VerdictID, j.in.Now)
	if err != nil {
		return err
	}
	for _, sealed := range repeats {
		repeat, err := reconcile.Decoded(sealed)
		if err != nil {
			return err
		}
		id := uuid.NewSHA1(uuid.NameSpaceURL, []byte("clearwatch:decided:"+repeat.ID)).String()
		refusal := refusalOf(*repeat, id, j.in.Now, rules.DecidedRepeat(settles.VerdictID, settles.Approve))
		refusal.Source = verdict.ByOperator
		refusal.Supersedes = repeat.ID
		j.book.Supersede(repeat.ID)
		if _, err := s.seal(tx, refusal); err != nil {
			return err
		}
	}
	return j.book.Apply()
}

// requeue is updateQueue for a job that gets an earlier verdict, or none. If that is a review which had
// left the queue and now waits again, it tells the operator, whose last message said that it had lapsed.
func (j *judgement) requeue(tx store.Tx, stored *verdict.Verdict) error {
	if stored == nil || !stored.AsksOperator() {
		return j.updateQueue(tx, stored)
	}
	before, err := tx.Status(stored.ID, j.in.Now)
	if err != nil {
		return err
	}
	if err := j.updateQueue(tx, stored); err != nil || before.Queue != nil {
		return err
	}
	after, err := tx.Status(stored.ID, j.in.Now)
	if err != nil || after.Queue == nil {
		return err
	}
	event := fmt.Sprint("waits again ", stored.ID, " ", j.in.Now.UnixMilli())
	return tx.AddAlert(alertOn(event, verdict.Warning, j.in, stored, stored.Objections()[0]))
}

// updateQueue tells the queue of reviews about the answer to a job. The answer may be nil, or an earlier verdict.
func (j *judgement) updateQueue(tx store.Tx, v *verdict.Verdict) (err error) {
	for _, nonce := range j.usedNonces {
		err = cmp.Or(err, tx.LapseReviewsOf(j.in.Network.ID, nonce, j.in.Now))
	}
	isWantedAgain := v != nil && v.AsksOperator() && (j.in.Source.CanAuthorise() || j.in.Source == verdict.FromSafe)
	if err != nil || j.verdict == nil && !isWantedAgain {
		return err
	}
	// A retry takes a fresh nonce, so only a review that is to be signed as it stands depends on its own.
	if nonce := j.in.Nonce(); nonce != nil && v.AsksOperator() && !v.WillRetry {
		err = tx.TieReviewToNonce(v, *nonce)
	}
	return errors.Join(err, tx.UpdateQueue(v, j.in.Now))
}

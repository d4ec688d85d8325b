package ledger

import (
	"iter"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/outline"
)

// These say for how long a retry gets each answer.
const (
	// ReviewLifetime is how long a review answers retries, and how long one stays in the queue once nobody wants it.
	ReviewLifetime = Day
	// ApprovalLifetime leaves an agent that asks every few minutes several tries.
	ApprovalLifetime = 30 * time.Minute
	// DenialLifetime is how long the operator is not asked again.
	DenialLifetime = time.Hour
)

// Review is a request whose sender will retry it, from when it is stopped until its retry is answered. It reserves nothing.
type Review struct {
	// ID is that of the verdict that has the last word: the review's own at first, and then the operator's.
	ID string `json:"id"`
	// ShownID is that of the verdict that the operator is shown.
	ShownID string        `json:"shownId"`
	Terms   outline.Terms `json:"terms"`
	State   ReviewState   `json:"state"`
	Until   time.Time     `json:"until"`
	// Pausable is set in an approval.
	Pausable
}

// ReviewState is how far a Review has got. Only one that is open, approved or denied answers retries.
type ReviewState string

const (
	// ReviewOpen means that the operator has not decided.
	ReviewOpen ReviewState = "open"
	// ReviewDenied means that retries are refused.
	ReviewDenied ReviewState = "denied"
	// ReviewApproved means that one retry may pass.
	ReviewApproved ReviewState = "approved"
	// ReviewUsed means that a retry has passed.
	ReviewUsed ReviewState = "used"
	// ReviewLapsed means that no retry came in time. It is never stored.
	ReviewLapsed ReviewState = "lapsed"
	// ReviewPaused means that a pause came before the retry. It is never stored.
	ReviewPaused ReviewState = "paused"
	// ReviewRevoked means that the operator took the decision back.
	ReviewRevoked ReviewState = "revoked"
	// ReviewConsumed means that the approved request has been sent past the guard, or may have been retried before a restore.
	ReviewConsumed ReviewState = "consumed"
)

// Review returns the record on which a verdict has the last word, or nil.
func (l *Ledger) Review(verdictID string) *Review {
	r := new(Review)
	if !l.get(reviewKey(verdictID), r) {
		return nil
	}
	if r.State == ReviewApproved && !l.now.Before(r.Until) {
		r.State = ReviewLapsed
	}
	if r.State == ReviewApproved && l.wasPaused(r.Pausable) {
		r.State = ReviewPaused
	}
	return r
}

// ReviewsOf yields the records that answer retries of a shape, those that run out first coming first.
func (l *Ledger) ReviewsOf(shape common.Hash) iter.Seq[*Review] {
	// An agent can have any number of requests reviewed, and must not slow the writer with them.
	const maxExamined = 64
	prefix := shapePrefix(shape)
	return func(yield func(*Review) bool) {
		examined := 0
		for key := range l.keysFrom(prefix, prefix.followedBy(timePart(l.now.Add(time.Millisecond)))) {
			examined++
			if examined > maxExamined {
				return
			}
			r := l.Review(string(key[len(prefix)+numberSize:]))
			if r != nil && !yield(r) {
				return
			}
		}
	}
}

// OpenReview records that a verdict has stopped a request for review.
func (l *Ledger) OpenReview(verdictID string, terms outline.Terms) {
	l.putLiveReview(&Review{ID: verdictID, ShownID: verdictID, Terms: terms, State: ReviewOpen, Until: l.now.Add(ReviewLifetime)})
}

// DecideReview records the operator's verdict on a review, and reports whether that was still open.
func (l *Ledger) DecideReview(reviewID, decisionID string, isApproved bool) (wasOpen bool) {
	r := l.Review(reviewID)
	if r == nil || r.State != ReviewOpen {
		return false
	}
	l.deleteReview(r)
	r.ID = decisionID
	r.State = ReviewDenied
	r.Until = l.now.Add(DenialLifetime)
	if isApproved {
		r.State = ReviewApproved
		r.Until = l.now.Add(ApprovalLifetime)
	}
	l.putLiveReview(r)
	return true
}

// ConsumeReview ends a review or an approval whose request was sent in spite of it. A retry would carry it out a second time.
func (l *Ledger) ConsumeReview(verdictID string) {
	l.endReview(verdictID, ReviewConsumed)
}

// endReview forgets an open review, or gives an approval its last state. A denial stays.
func (l *Ledger) endReview(verdictID string, state ReviewState) {
	r := l.Review(verdictID)
	switch {
	case r != nil && r.State == ReviewOpen:
		l.deleteReview(r)
	case r != nil && r.State == ReviewApproved:
		l.putEndedReview(r, state)
	}
}

// revokeDecision takes back an approval that no retry has used, or a denial.
func (l *Ledger) revokeDecision(verdictID string) error {
	r := l.Review(verdictID)
	switch {
	case r == nil || r.State == ReviewOpen:
		return ErrNotAuthorised
	case r.State != ReviewApproved && r.State != ReviewDenied && r.State != ReviewRevoked:
		return ErrNotRevocable
	}
	l.putEndedReview(r, ReviewRevoked)
	return nil
}

func (l *Ledger) putLiveReview(r *Review) {
	l.put(reviewKey(r.ID), r)
	l.putIndexKey(shapeKey(r))
}

// putEndedReview keeps only what a status shows.
func (l *Ledger) putEndedReview(r *Review, state ReviewState) {
	l.deleteReview(r)
	l.put(reviewKey(r.ID), Review{ID: r.ID, ShownID: r.ShownID, State: state, Until: r.Until})
}

func (l *Ledger) deleteReview(r *Review) {
	l.delete(reviewKey(r.ID))
	l.delete(shapeKey(r))
}

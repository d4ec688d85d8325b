package reconcile

import (
	"time"

	"github.com/clearwatch/clearwatch/pipeline/rules"
	"github.com/clearwatch/clearwatch/store/ledger"
	"github.com/clearwatch/clearwatch/verdict"
)

// refusalMemory is how long a refusal is held against a request that names no nonce, and so can be asked again and again.
const refusalMemory = 24 * time.Hour

// findEarlier looks for the newest word on the subject, whoever asked. It is a refusal, or else a previous verdict.
func (c *Case) findEarlier() error {
	for _, candidate := range c.candidates {
		v, err := Decoded(c.view.Newest(candidate.digest))
		if err != nil {
			return err
		}
		if v != nil && v.Wallet != nil && *v.Wallet == *c.in.Wallet() && v.ChainID == c.in.Subject.ChainID {
			c.noteEarlier(v, candidate)
		}
	}
	previous := c.Previous
	if previous == nil {
		return nil
	}
	isRejectedProposal := c.in.Sent != nil && previous.Source == verdict.FromSafe && previous.Decision == verdict.Reject
	// A verdict that says that a refusal was ignored has taken the refusal's place as the newest.
	if isRejectedProposal || previous.Has(rules.RejectedSent) {
		c.Refusal = previous
	}
	return nil
}

func (c *Case) noteEarlier(v *verdict.Verdict, under candidate) {
	isAtGate := c.in.Source == verdict.ByGate
	isRecent := c.sentAt.Sub(v.CreatedAt) < refusalMemory
	wasAsked := (v.Source.CanAuthorise() || v.Source == verdict.Recheck) && !isAtGate
	// A request that was to be retried has been sent as it was, so a retry would be a second one.
	if c.in.IsSeenSent() && c.Cover == nil {
		c.book.ConsumeReview(v.ID)
	}
	switch {
	case v.ApprovesRetry():
		// Only a retry that it covers takes its place.
		return
	case isAtGate && c.isRevokedDecision(v):
		return
	case isAtGate && rules.RefusesIntent(v) && isRecent:
		c.Refusal = v
	case wasAsked && v.Decision != verdict.Safe && (under.namesNonce || isRecent) && c.Refusal == nil && c.in.Sent != nil:
		c.Refusal = v
	case isAtGate && v.Decision == verdict.Review && c.view.Successor(v.ID) != nil:
		// A retry under another digest has settled it, so this is a new request.
		return
	case c.in.Source == verdict.FromSafe || !wasAsked && under.namesNonce && !under.isInner:
		c.Previous = v
	}
}

// isRevokedDecision reports whether a verdict is the operator's word on a review, and the operator has taken it back.
func (c *Case) isRevokedDecision(v *verdict.Verdict) bool {
	review := c.book.Review(v.ID)
	return review != nil && review.State == ledger.ReviewRevoked
}

package notify

import (
	"fmt"
	"time"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/pipeline/rules"
	"github.com/clearwatch/clearwatch/verdict"
)

// reviewState is what has become of a verdict, as far as the operator is concerned.
type reviewState struct {
	verdict   *verdict.Verdict
	waits     bool
	wasSent   bool
	successor *verdict.Verdict // nil if there is none
}

func (o *outbox) stateOf(id string) (state reviewState, err error) {
	sealed, err := o.store.Verdict(id)
	if err != nil {
		return state, err
	}
	if err := json.Unmarshal(sealed, &state.verdict); err != nil {
		return state, err
	}
	status, err := o.guard.Status(id)
	if err != nil {
		return state, err
	}
	state.wasSent = status.State != verdict.Unseen
	state.waits = status.Present == verdict.IsWaiting && o.guard.CheckSettleable(state.verdict) == nil
	sealed, err = o.store.Successor(id)
	if err != nil || sealed == nil {
		return state, err
	}
	return state, json.Unmarshal(sealed, &state.successor)
}

// outcome says how a review that no longer waits has ended. decidedBy is the user whose press ended it, or "".
// It holds no outside text, so no chat that took the message has a reason to refuse the edit.
func (s reviewState) outcome(decidedBy string) string {
	next := s.successor
	switch {
	case next == nil && s.wasSent:
		return "CLOSED: it was sent without an approval."
	case next == nil:
		return "LAPSED: nobody waits for it any more, and nothing was approved."
	case next.Source != verdict.ByOperator:
		return fmt.Sprintf("CLOSED: the verdict %s, which is %s, has taken its place.", next.ID, next.Decision)
	}
	by := "by the operator"
	if decidedBy != "" {
		by = "by user " + decidedBy
	}
	until := next.ExpiresAt.UTC().Format(time.RFC3339)
	switch {
	case next.Has("operator-denied"):
		return fmt.Sprintf("DENIED %s.", by)
	case rules.IsDecidedRepeat(next):
		return "CLOSED: this request was asked about more than once, and was decided on another of its reviews."
	case next.ApprovesRetry():
		return fmt.Sprintf("APPROVED %s, for one retry that is no worse, until %s. The verdict is %s.", by, until, next.ID)
	case next.Decision == verdict.Safe:
		return fmt.Sprintf("APPROVED %s, for one use until %s. The verdict is %s.", by, until, next.ID)
	default:
		const stopped = "STOPPED: the approval %s did not go through. Checked again, the request is %s, with %s. The verdict is %s."
		return fmt.Sprintf(stopped, by, next.Decision, next.Findings[0].Code, next.ID)
	}
}

package jsonrpc

import (
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/verdict"
)

// PreferNoHold is the Prefer header (RFC 7240) that has the gate answer a review at once.
const PreferNoHold = "wait=0"

// Stopped explains a verdict that does not authorise, after an outcome such as "not sent". It puts all that matters
// in the message, as many clients show nothing else.
func Stopped(outcome string, v *verdict.Verdict) *Error {
	failure := NewError(Rejected, "%s: %s", outcome, verdict.Advice(v))
	// These types always encode, so there is no error to handle.
	failure.Data, _ = json.Marshal(struct {
		VerdictID string                  `json:"verdictId"`
		Decision  verdict.Decision        `json:"decision"`
		Summary   string                  `json:"summary"`
		Findings  []verdict.Finding       `json:"findings"`
		Exceeded  []verdict.ExceededLimit `json:"exceeded,omitempty"`
	}{VerdictID: v.ID, Decision: v.Decision, Summary: v.Summary, Findings: verdict.WithoutRemedies(v.Findings), Exceeded: v.Exceeded})
	return failure
}

package jsonrpc

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/verdict"
)

// maxReasons bounds the findings in a message. The error's data has them all.
const maxReasons = 3

// Stopped explains a verdict that does not authorise, after an outcome such as "not sent". It puts all that matters
// in the message, as many clients show nothing else.
func Stopped(outcome string, v *verdict.Verdict) *Error {
	var reasons []string
	for _, severity := range []verdict.Severity{verdict.SeverityReject, verdict.SeverityReview} {
		for _, finding := range v.Findings {
			if finding.Severity == severity {
				reasons = append(reasons, finding.Code+": "+strings.TrimSuffix(finding.Message, "."))
			}
		}
	}
	if more := len(reasons) - maxReasons; more > 0 {
		reasons = append(slices.Clip(reasons[:maxReasons]), fmt.Sprintf("and %d more", more))
	}
	why := cmp.Or(strings.Join(reasons, "; "), "it does not authorise this transaction")
	failure := NewError(Rejected, "%s: verdict %s is %s (%s).", outcome, v.ID, v.Decision, why)
	if v.Decision == verdict.Review {
		failure.Message += " To go on, have the operator run `clearwatch approve " + v.ID + "`, and then send the same transaction again."
	}
	// These types always encode, so there is no error to handle.
	failure.Data, _ = json.Marshal(struct {
		VerdictID string            `json:"verdictId"`
		Decision  verdict.Decision  `json:"decision"`
		Summary   string            `json:"summary"`
		Findings  []verdict.Finding `json:"findings"`
	}{VerdictID: v.ID, Decision: v.Decision, Summary: v.Summary, Findings: v.Findings})
	return failure
}

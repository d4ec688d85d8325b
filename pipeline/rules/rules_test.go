package rules

import (
	"testing"

	"github.com/clearwatch/clearwatch/verdict"
)

func TestSeverityInThePolicy(t *testing.T) {
	runRows(t, Apply, []row{
		{name: "the default", job: "approve-unlimited-stranger", want: review(approvalUnlimited)},
		{
			name: "a review becomes a reject", job: "approve-unlimited-stranger",
			change: setSeverity(approvalUnlimited, verdict.SeverityReject), want: reject(approvalUnlimited),
		},
		{
			name: "a reject becomes a note", job: "approve-key",
			change: setSeverity(approvalToEOA, verdict.SeverityNote), want: note(approvalToEOA),
		},
		{
			name: "a note stays", job: "approve-unlimited-permit2",
			change: setSeverity(approvalUnlimited, verdict.SeverityReject), want: note(approvalUnlimited),
		},
		{
			name: "a hard cap's reject stays", job: "pay-friend",
			change: inTurn(limitUSDC, book(usage{left: "200"}), setSeverity(spendLimit, verdict.SeverityNote)), want: reject(spendLimit),
		},
	})
}

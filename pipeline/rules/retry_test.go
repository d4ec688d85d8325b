package rules

import (
	"strings"
	"testing"

	"github.com/clearwatch/clearwatch/pipeline/job"
)

// Both requests of a row are given one outline, so that only what they were seen to do tells them apart.
func TestWorseRetry(t *testing.T) {
	withHealth := func(hundredths int64) change {
		return func(in *Input) {
			in.Simulation.Loans = []job.LoanHealth{{After: new(job.HealthOfOne.Share(hundredths, 100))}}
		}
	}
	for name, tc := range map[string]struct {
		shown, retry             string
		changeShown, changeRetry change
		says                     string
	}{
		"the same":             {shown: "approve-stranger", retry: "approve-stranger"},
		"another recipient":    {shown: "pay-friend", retry: "pay-stranger", says: "goes to"},
		"a larger reservation": {shown: "swap-maximum-102.50-usdc", retry: "swap-maximum-115-usdc", says: "can take 115 USDC"},
		"a new allowance":      {shown: "pay-friend", retry: "approve-router", says: "can take"},
		"other control":        {shown: "safe-add-owner", retry: "safe-threshold-3", says: "threshold"},
		"other code":           {shown: "approve-router", retry: "approve-router", changeRetry: replaceCodeOf(theSpender), says: "code"},
		"a loan as risky":      {shown: "wrap", retry: "wrap", changeShown: withHealth(121), changeRetry: withHealth(120)},
		"a riskier loan":       {shown: "wrap", retry: "wrap", changeShown: withHealth(120), changeRetry: withHealth(105), says: "loan"},
	} {
		t.Run(name, func(t *testing.T) {
			first := inputFor(t, tc.shown, tc.changeShown)
			shown := verdictOn(tc.shown, nil)
			shown.Findings = Apply(first)
			shownTerms := RetryTerms(first)

			in := inputFor(t, tc.retry, tc.changeRetry)
			retry := Attempt{Terms: RetryTerms(in), Findings: Apply(in)}
			retry.Terms.Outline = shownTerms.Outline
			got := WorseRetry(in, retry, shown, shownTerms)
			if !strings.Contains(got, tc.says) || (got == "") != (tc.says == "") {
				t.Errorf("got %q, want %q", got, tc.says)
			}
		})
	}
}

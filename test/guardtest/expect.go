package guardtest

import (
	"slices"
	"testing"

	"github.com/clearwatch/clearwatch/verdict"
)

// Expect checks a verdict's decision, and that its findings have exactly the given codes.
func Expect(t testing.TB, v *verdict.Verdict, decision verdict.Decision, codes ...string) {
	t.Helper()
	var found []string
	for _, finding := range v.Findings {
		found = append(found, finding.Code)
	}
	slices.Sort(found)
	if v.Decision != decision || !slices.Equal(slices.Compact(found), slices.Sorted(slices.Values(codes))) {
		t.Errorf("%s: got %s %+v, want %s %v", v.Summary, v.Decision, v.Findings, decision, codes)
	}
	if v.Authorises && v.Decision != verdict.Safe {
		t.Errorf("a %s verdict authorises", v.Decision)
	}
}

// Changes puts a verdict's asset changes into words.
func Changes(v *verdict.Verdict) []string {
	var changes []string
	for _, change := range v.Effects.Assets {
		changes = append(changes, change.Quantity(change.Delta))
	}
	return changes
}

package cli

import (
	"strings"
	"testing"

	"github.com/clearwatch/clearwatch/verdict"
)

func TestTheOperatorIsShownTheRemedy(t *testing.T) {
	finding := verdict.Finding{Message: "It is unknown.", Remedy: verdict.Remedy{Kind: verdict.TrustMessage, Value: `{type: "Vote"}`}}
	var out strings.Builder
	printVerdict(&out, verdict.Verdict{Decision: verdict.Review, Findings: []verdict.Finding{finding}})
	printAlerts(&out, verdict.Page[verdict.Alert]{Items: []verdict.Alert{{Message: finding.Message, Remedy: finding.Remedy.Words()}}})
	if strings.Count(out.String(), `add {type: "Vote"} to trusted_messages in the config`) != 2 {
		t.Errorf("got %s", &out)
	}
}

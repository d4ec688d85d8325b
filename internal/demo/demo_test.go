package demo

import (
	"regexp"
	"strings"
	"testing"
)

func TestStory(t *testing.T) {
	var out strings.Builder
	if err := Run(t.Context(), &out, false); err != nil {
		t.Fatal(err)
	}
	decisions := regexp.MustCompile(`SAFE|REVIEW|REJECT|ALERT`).FindAllString(out.String(), -1)
	if got := strings.Join(decisions, " "); got != "SAFE REJECT REJECT REVIEW REVIEW SAFE ALERT ALERT" {
		t.Errorf("the story went:\n%s", &out)
	}
	points := []string{
		"starts and ends like supplier", "Pay 4100 USDC at", "1300 USDC would leave",
		"never asked", "A delegatecall would run",
	}
	for _, point := range points {
		if !strings.Contains(out.String(), point) {
			t.Errorf("%q is not in the story:\n%s", point, &out)
		}
	}
	if lines := strings.Count(out.String(), "\n"); lines > 40 {
		t.Errorf("%d lines do not fit a screen", lines)
	}
}

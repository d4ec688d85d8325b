package demo

import (
	"regexp"
	"strings"
	"testing"
)

func TestStory(t *testing.T) {
	var out strings.Builder
	if err := Run(t.Context(), &out); err != nil {
		t.Fatal(err)
	}
	decisions := regexp.MustCompile(`SAFE|REVIEW|REJECT`).FindAllString(out.String(), -1)
	if got := strings.Join(decisions, " "); got != "SAFE SAFE REJECT REVIEW REJECT" || !strings.Contains(out.String(), "-4750 USDC") {
		t.Errorf("the story went:\n%s", &out)
	}
	if lines := strings.Count(out.String(), "\n"); lines > 40 {
		t.Errorf("%d lines do not fit a screen", lines)
	}
}

package notify

import (
	"testing"

	"github.com/clearwatch/clearwatch/verdict"
)

func TestAChatMessageEndsWithTheRemedy(t *testing.T) {
	for remedy, want := range map[string]string{"": "It is unknown.", "Trust it.": "It is unknown. Trust it."} {
		about := subject{alert: verdict.Alert{Message: "It is unknown.", Remedy: remedy}}
		if got := newNotice(about).message; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

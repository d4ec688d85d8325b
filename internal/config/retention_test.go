package config

import (
	"strings"
	"testing"
	"time"

	"github.com/clearwatch/clearwatch/store"
)

func TestRetention(t *testing.T) {
	for text, want := range map[string]store.Retention{
		"": {DryRuns: 168 * time.Hour},
		"retention: {dry_runs: 7d, verdicts: forever}": {DryRuns: 168 * time.Hour},
		"retention: {dry_runs: forever}":               {},
		"retention: {dry_runs: 12h, verdicts: 365d}":   {DryRuns: 12 * time.Hour, Verdicts: 8760 * time.Hour},
	} {
		config, err := Parse([]byte(text))
		if err != nil || config.Retention != want {
			t.Errorf("%s gives %+v, %v", text, config, err)
		}
	}
	mistakes := []string{"dry_runs: 0d", "dry_runs: 7", "dry_runs: 6m", "dry_runs: -1d", "verdicts: 6d", "verdicts: off", "verdicts: 1y"}
	for _, text := range mistakes {
		if _, err := Parse([]byte("retention: {" + text + "}")); err == nil || !strings.Contains(err.Error(), "must be forever, or") {
			t.Errorf("%s gives %v", text, err)
		}
	}
}

package config

import (
	"errors"
	"regexp"
	"strconv"
	"time"

	"github.com/clearwatch/clearwatch/store"
)

const (
	day = 24 * time.Hour

	defaultDryRunRetention = 7 * day
)

// retentionPattern has no minutes, because 6m could as well mean six months.
var retentionPattern = regexp.MustCompile(`^([0-9]{1,5}) ?([hd])$`)

type retentionFile struct {
	DryRuns  text `yaml:"dry_runs"`
	Verdicts text
}

func (f retentionFile) settings() (store.Retention, error) {
	dryRuns, dryRunsErr := f.DryRuns.retention("retention.dry_runs", defaultDryRunRetention, time.Hour, "1h, such as 7d")
	// Budgets count for a week, and the operator must be able to read what has taken them.
	verdicts, verdictsErr := f.Verdicts.retention("retention.verdicts", 0, 7*day, "7d, such as 365d")
	return store.Retention{DryRuns: dryRuns, Verdicts: verdicts}, errors.Join(dryRunsErr, verdictsErr)
}

// retention returns zero for forever.
func (t text) retention(key string, fallback, least time.Duration, leastInWords string) (time.Duration, error) {
	switch t.value {
	case "":
		return fallback, nil
	case "forever":
		return 0, nil
	}
	var keptFor time.Duration
	if parts := retentionPattern.FindStringSubmatch(t.value); parts != nil {
		// The pattern allows only a few digits.
		count, _ := strconv.Atoi(parts[1])
		keptFor = time.Duration(count) * map[string]time.Duration{"h": time.Hour, "d": day}[parts[2]]
	}
	if keptFor < least {
		return 0, t.errorf("%s: it must be forever, or a whole number of days or hours of at least %s", key, leastInWords)
	}
	return keptFor, nil
}

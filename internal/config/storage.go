package config

import (
	"fmt"

	"github.com/clearwatch/clearwatch/internal/guard"
)

// defaultPerDay holds about 100,000 verdicts of 8 KiB.
const defaultPerDay = 1 << 30

type storageFile struct {
	PerDay  *float64 `yaml:"per_day_mib"`
	MinFree *float64 `yaml:"min_free_mib"`
}

func (f storageFile) settings() (guard.Storage, error) {
	perDay, err := mebibytes("per_day_mib", f.PerDay, defaultPerDay)
	if err != nil {
		return guard.Storage{}, err
	}
	minFree, err := mebibytes("min_free_mib", f.MinFree, 0)
	return guard.Storage{PerDay: perDay, MinFree: minFree}, err
}

// mebibytes takes a float, because the YAML library would cut the fraction off an integer without a word.
func mebibytes(key string, given *float64, fallback int64) (int64, error) {
	if given == nil {
		return fallback, nil
	}
	whole := int64(*given)
	if float64(whole) != *given || whole < 1 || whole > 1e9 {
		return 0, fmt.Errorf("storage: %s: it must be a whole number of MiB, from 1 to 1000000000", key)
	}
	return whole << 20, nil
}

package store

import (
	"errors"
	"fmt"
	"time"
)

// ErrQuota reports a caller that has stored all that it may for today.
var ErrQuota = errors.New("this token has stored its limit for today")

// verdictOverhead stands for what is written beside a verdict: its index entries, its alert and its records in the ledger.
const verdictOverhead = 2 << 10

// dailyUse is what one caller has stored on one UTC day.
type dailyUse struct {
	Day   string
	Bytes int64
}

func dailyUseKey(caller string) []byte { return []byte("stored by " + caller) }

func (v View) dailyUse(caller string, now time.Time) (dailyUse, error) {
	use, err := get[dailyUse](v.bolt.Bucket(cursorsBucket), dailyUseKey(caller))
	today := now.UTC().Format(time.DateOnly)
	if use.Day != today {
		use = dailyUse{Day: today}
	}
	return use, err
}

// CheckQuota returns ErrQuota once a caller has stored limit bytes today. A limit of zero is none.
func (v View) CheckQuota(caller string, limit int64, now time.Time) error {
	if limit == 0 {
		return nil
	}
	use, err := v.dailyUse(caller, now)
	if err != nil {
		return err
	}
	if use.Bytes >= limit {
		return fmt.Errorf("%w, %d MiB (storage.per_day_mib); it may ask again from 00:00 UTC", ErrQuota, limit>>20)
	}
	return nil
}

// ChargeQuota counts a verdict of the given size against a caller's day.
func (tx Tx) ChargeQuota(caller string, size int, now time.Time) error {
	use, err := tx.dailyUse(caller, now)
	if err != nil {
		return err
	}
	use.Bytes += int64(size) + verdictOverhead
	return put(tx.bolt.Bucket(cursorsBucket), dailyUseKey(caller), use)
}

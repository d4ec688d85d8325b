// Package clock tells the time by which verdicts expire and budgets renew.
//
// Time-outs and back-off keep to the machine's clock, since they measure real waiting.
package clock

import (
	"sync/atomic"
	"time"
)

// Clock is the machine's clock, which a test can put forward. A nil Clock is the machine's as it is.
type Clock struct{ ahead atomic.Int64 }

// Now returns the time in UTC, to the millisecond, as it is signed and stored.
func (c *Clock) Now() time.Time {
	now := time.Now()
	if c != nil {
		now = now.Add(time.Duration(c.ahead.Load()))
	}
	return now.UTC().Truncate(time.Millisecond)
}

// Advance puts the clock forward.
func (c *Clock) Advance(by time.Duration) { c.ahead.Add(int64(by)) }

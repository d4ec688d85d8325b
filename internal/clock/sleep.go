package clock

import (
	"context"
	"time"
)

// Sleep waits by the machine's clock, and reports whether ctx outlasted the wait.
func Sleep(ctx context.Context, wait time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(wait):
		return true
	}
}

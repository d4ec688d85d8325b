package notify

import (
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// health is how one of a target's jobs is going. It is safe for concurrent use.
type health struct {
	log *slog.Logger
	// These are the log's words for a new failure, and for its end.
	failed, recovered string

	mu      sync.Mutex
	failure string
	since   time.Time
}

// record keeps an outcome for status, and logs it if it is news.
func (h *health) record(err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case err == nil && h.failure != "":
		h.failure = ""
		h.since = time.Time{}
		h.log.Info(h.recovered)
	case err != nil && err.Error() != h.failure:
		if h.failure == "" {
			h.since = time.Now().UTC().Truncate(time.Second)
		}
		h.failure = err.Error()
		h.log.Warn(h.failed, "err", err)
	}
}

// current returns the present failure and when it began, or "".
func (h *health) current() (failure string, since time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.failure, h.since
}

func newBackOff(longest time.Duration) *backoff.ExponentialBackOff {
	return &backoff.ExponentialBackOff{
		InitialInterval:     500 * time.Millisecond,
		RandomizationFactor: 0.2,
		Multiplier:          2,
		MaxInterval:         longest,
	}
}

// waitAfter returns how long to wait after a failure, which is as long as the target has asked if that is longer.
func waitAfter(failure error, retries *backoff.ExponentialBackOff) time.Duration {
	if answer, ok := errors.AsType[*answerError](failure); ok {
		return max(retries.NextBackOff(), answer.retryAfter)
	}
	return retries.NextBackOff()
}

package safe

import (
	"cmp"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/ethereum/go-ethereum/common/math"
	"golang.org/x/time/rate"
)

const (
	hostedService = "api.safe.global"
	// keylessRate is in requests a second.
	keylessRate = 2
	// Until the hosted service's headers say otherwise, a month has this many requests.
	keylessQuota = 5_000
	keyedQuota   = 50_000

	month = 31 * 24 * time.Hour
	// maxPause is how long a spent quota or a Retry-After keeps us away.
	maxPause = time.Hour
	// maxBackoff bounds the pause after a 429 that does not say how long to wait.
	maxBackoff = 5 * time.Minute
)

// quota shares the requests that one host allows among the Safes that ask it.
type quota struct {
	limiter *rate.Limiter

	mu        sync.Mutex
	remaining int64
	// window is the time for which remaining must last. It is zero where there is no quota.
	window      time.Duration
	pausedUntil time.Time
	// backoff is the latest pause for a 429, since the last poll that went through.
	backoff time.Duration
	users   map[safeID]bool
}

func newQuota(host string, keyed bool) *quota {
	q := &quota{limiter: rate.NewLimiter(rate.Inf, 1), users: map[safeID]bool{}}
	if host == hostedService {
		q.limiter.SetLimit(keylessRate)
		q.window = month
		q.remaining = keylessQuota
		if keyed {
			q.remaining = keyedQuota
		}
	}
	return q
}

// share says whether a Safe needs a part of the quota.
func (q *quota) share(id safeID, needed bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if needed {
		q.users[id] = true
	} else {
		delete(q.users, id)
	}
}

// learn reads an answer's headers. The X-RateLimit ones describe the month, not the second.
func (q *quota) learn(header http.Header) {
	remaining, err := strconv.ParseInt(header.Get("X-RateLimit-Remaining"), 10, 64)
	window := seconds(header.Get("X-RateLimit-Reset"), month)
	q.mu.Lock()
	defer q.mu.Unlock()
	if err == nil && window > 0 {
		q.remaining = max(remaining, 0)
		q.window = window
	}
}

// refused slows down after a 429.
func (q *quota) refused(header http.Header, monthly bool) {
	pause := seconds(header.Get("Retry-After"), maxPause)
	q.mu.Lock()
	defer q.mu.Unlock()
	if !monthly {
		q.limiter.SetLimit(keylessRate)
		// Requests that were under way together count as one refusal.
		if !time.Now().Before(q.pausedUntil) {
			q.backoff = min(max(2*q.backoff, time.Second), maxBackoff)
		}
		pause = cmp.Or(pause, q.backoff)
	} else if pause == 0 && (q.remaining > 0 || q.window == 0) {
		// No header says when the spent quota ends.
		pause = maxPause
	}
	if until := time.Now().Add(pause); until.After(q.pausedUntil) {
		q.pausedUntil = until
	}
}

// polled ends the backing off. One answer would not do, since the first request after a pause often gets through alone.
func (q *quota) polled() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.backoff = 0
}

func (q *quota) isPaused() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return time.Now().Before(q.pausedUntil)
}

// interval returns how long a Safe must wait after so many requests, for the
// quota to last until it resets.
func (q *quota) interval(requests int) (d time.Duration, spent bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.remaining == 0 {
		return min(q.window, maxPause), q.window > 0
	}
	part := float64(requests*len(q.users)) / float64(q.remaining)
	return time.Duration(min(part, 1) * float64(q.window)), false
}

// seconds reads a header, and gives zero for anything but a number.
func seconds(text string, limit time.Duration) time.Duration {
	n, _ := math.ParseUint64(text)
	return time.Duration(min(n, uint64(limit/time.Second))) * time.Second
}

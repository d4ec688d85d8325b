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
	keylessRate   = 2 // requests a second
	// Until the hosted service's headers say otherwise, a month has this many requests.
	keylessQuota, keyedQuota = 5_000, 50_000

	month = 31 * 24 * time.Hour
	// longestRest is how long a spent quota or a Retry-After keeps us away.
	longestRest = time.Hour
	// longestBackoff bounds the rest after a 429 that does not say how long to wait.
	longestBackoff = 5 * time.Minute
)

// quota shares the requests that one host allows among the Safes that ask it.
type quota struct {
	limiter *rate.Limiter

	mu        sync.Mutex
	remaining int64
	window    time.Duration // in which remaining must last; zero where there is no quota
	quietTill time.Time
	backoff   time.Duration // the latest rest for a 429, since the last poll that went through
	users     map[place]bool
}

func newQuota(host string, keyed bool) *quota {
	q := &quota{limiter: rate.NewLimiter(rate.Inf, 1), users: map[place]bool{}}
	if host == hostedService {
		q.limiter.SetLimit(keylessRate)
		if q.window, q.remaining = month, keylessQuota; keyed {
			q.remaining = keyedQuota
		}
	}
	return q
}

// share says whether a Safe needs a part of the quota.
func (q *quota) share(at place, needed bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.users[at] = true; !needed {
		delete(q.users, at)
	}
}

// learn reads an answer's headers. The X-RateLimit ones describe the month, not the second.
func (q *quota) learn(header http.Header) {
	remaining, err := strconv.ParseInt(header.Get("X-RateLimit-Remaining"), 10, 64)
	window := seconds(header.Get("X-RateLimit-Reset"), month)
	q.mu.Lock()
	defer q.mu.Unlock()
	if err == nil && window > 0 {
		q.remaining, q.window = max(remaining, 0), window
	}
}

// refused slows down after a 429.
func (q *quota) refused(header http.Header, monthly bool) {
	rest := seconds(header.Get("Retry-After"), longestRest)
	q.mu.Lock()
	defer q.mu.Unlock()
	if !monthly {
		q.limiter.SetLimit(keylessRate)
		// Requests that were under way together count as one refusal.
		if !time.Now().Before(q.quietTill) {
			q.backoff = min(max(2*q.backoff, time.Second), longestBackoff)
		}
		rest = cmp.Or(rest, q.backoff)
	} else if rest == 0 && (q.remaining > 0 || q.window == 0) { // no header says when it ends
		rest = longestRest
	}
	if till := time.Now().Add(rest); till.After(q.quietTill) {
		q.quietTill = till
	}
}

// polled ends the backing off. One answer would not do, since the first request after a rest often gets through alone.
func (q *quota) polled() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.backoff = 0
}

func (q *quota) quiet() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return time.Now().Before(q.quietTill)
}

// interval returns how long a Safe must wait after so many requests, for the
// quota to last until it resets.
func (q *quota) interval(requests int) (d time.Duration, spent bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.remaining == 0 {
		return min(q.window, longestRest), q.window > 0
	}
	part := float64(requests*len(q.users)) / float64(q.remaining)
	return time.Duration(min(part, 1) * float64(q.window)), false
}

// seconds reads a header, and gives zero for anything but a number.
func seconds(text string, most time.Duration) time.Duration {
	n, _ := math.ParseUint64(text)
	return time.Duration(min(n, uint64(most/time.Second))) * time.Second
}

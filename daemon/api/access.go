package api

import (
	"crypto/subtle"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/guard"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/pipeline"
)

// maxInFlight bounds what one token can hold open, such as requests that wait for a node, or answers that it does not read.
// It is twice what the pipeline takes for one wallet, so that a flood for one leaves room for the others.
const maxInFlight = 1024

var errBadToken = errors.New("the token is missing or wrong; send one from the daemon's home as a Bearer token")

// Access knows the tokens, and how much each may ask.
type Access struct {
	tokens map[home.Role]string
	limits map[home.Role]*tokenLimits
}

// tokenLimits bounds what one token may use, on all interfaces together.
type tokenLimits struct {
	rate *rate.Limiter
	// Reads are counted apart from requests, because they can wait for the operator for minutes.
	reads      *semaphore.Weighted
	requests   *semaphore.Weighted
	largeBytes *semaphore.Weighted
	uploads    uploadPool
}

// NewAccess gives each token its own limit of requests a second.
func NewAccess(tokens map[home.Role]string, perSecond float64) *Access {
	limits := map[home.Role]*tokenLimits{}
	burst := int(math.Ceil(perSecond))
	for role := range tokens {
		limits[role] = &tokenLimits{
			rate:       rate.NewLimiter(rate.Limit(perSecond), burst),
			reads:      semaphore.NewWeighted(maxInFlight),
			requests:   semaphore.NewWeighted(maxInFlight),
			largeBytes: semaphore.NewWeighted(pipeline.MaxLargeBytes),
		}
	}
	return &Access{tokens: tokens, limits: limits}
}

// Admit counts one request of a role, whose body of the given size has arrived in full, until release is called.
func (a *Access) Admit(role home.Role, size int) (release func(), err error) {
	limits := a.limits[role]
	if !limits.rate.Allow() {
		return nil, fmt.Errorf("over the rate limit of %g requests a second (rate_limit)", limits.rate.Limit())
	}
	inFlight := limits.requests
	if size == 0 {
		inFlight = limits.reads
	}
	if !inFlight.TryAcquire(1) {
		return nil, fmt.Errorf("over the limit of %d requests at once; ask again shortly", maxInFlight)
	}
	if size <= request.SmallBytes {
		return func() { inFlight.Release(1) }, nil
	}
	if !limits.largeBytes.TryAcquire(int64(size)) {
		inFlight.Release(1)
		return nil, fmt.Errorf("over the limit of %d MiB of large requests at once; ask again shortly", pipeline.MaxLargeBytes>>20)
	}
	return func() {
		limits.largeBytes.Release(int64(size))
		inFlight.Release(1)
	}, nil
}

// Only lets the given roles through to next. A request counts against the limits only once its body has arrived.
func (a *Access) Only(next http.Handler, roles ...home.Role) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		role, known := a.roleOf(r)
		if !known {
			w.Header().Set("WWW-Authenticate", `Bearer realm="clearwatch"`)
			writeError(w, http.StatusUnauthorized, errBadToken)
			return
		}
		if !slices.Contains(roles, role) {
			writeError(w, http.StatusForbidden, fmt.Errorf("the %s's token may not do this", role))
			return
		}
		if role == home.Agent {
			r = r.WithContext(guard.WithScope(r.Context(), guard.Scope{Agent: guard.DefaultAgent}))
		}
		size, err := a.limits[role].uploads.receive(w, r)
		if err != nil {
			w.Header().Set("Connection", "close")
			writeError(w, http.StatusBadRequest, err)
			return
		}
		release, err := a.Admit(role, size)
		if err != nil {
			w.Header().Set("Retry-After", "1")
			writeError(w, http.StatusTooManyRequests, err)
			return
		}
		defer release()
		next.ServeHTTP(w, r)
	})
}

func (a *Access) roleOf(r *http.Request) (home.Role, bool) {
	presented := presentedToken(r)
	for role, token := range a.tokens {
		if subtle.ConstantTimeCompare([]byte(presented), []byte(token)) == 1 {
			return role, true
		}
	}
	return "", false
}

// presentedToken returns a request's Bearer token, or else the password of Basic.
func presentedToken(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	_, password, _ := r.BasicAuth()
	return password
}

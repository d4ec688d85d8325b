package api

import (
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/clearwatch/clearwatch/daemon/agents"
	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/pipeline"
)

// maxInFlight bounds what one token can hold open, such as requests that wait for a node, or answers that it does not read.
// It is twice what the pipeline takes for one wallet, so that a flood for one leaves room for the others.
const maxInFlight = 1024

var errBadToken = errors.New("the token is missing or wrong, or was revoked; send a current one as a Bearer token")

// Access knows the tokens, and how much each may ask.
type Access struct {
	tokens    map[home.Role]string
	agents    *agents.Registry
	perSecond float64
	// limits has the *tokenLimits of each agent or other role, by its name, so a new token starts with what the old one has used.
	limits sync.Map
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

// NewAccess gives each token its own limit of requests a second. The registry has the last word on the tokens of agents.
func NewAccess(tokens map[home.Role]string, registry *agents.Registry, perSecond float64) *Access {
	return &Access{tokens: tokens, agents: registry, perSecond: perSecond}
}

func (a *Access) limitsOf(name string) *tokenLimits {
	limits, isKnown := a.limits.Load(name)
	if !isKnown {
		limits, _ = a.limits.LoadOrStore(name, &tokenLimits{
			rate:       rate.NewLimiter(rate.Limit(a.perSecond), int(math.Ceil(a.perSecond))),
			reads:      semaphore.NewWeighted(maxInFlight),
			requests:   semaphore.NewWeighted(maxInFlight),
			largeBytes: semaphore.NewWeighted(pipeline.MaxLargeBytes),
		})
	}
	return limits.(*tokenLimits)
}

// Admit counts one request of the named agent or role, whose body of the given size has arrived in full, until release is called.
func (a *Access) Admit(name string, size int) (release func(), err error) {
	limits := a.limitsOf(name)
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
		role, login := a.roleOf(r)
		if role == "" {
			writeUnauthorized(w, errBadToken)
			return
		}
		if !slices.Contains(roles, role) {
			writeError(w, http.StatusForbidden, fmt.Errorf("the %s's token may not do this", role))
			return
		}
		name := string(role)
		if login != nil {
			name = login.Agent
			ctx, leave := login.Enter(r.Context())
			defer leave()
			r = r.WithContext(ctx)
		}
		a.serveWithinLimits(w, r, name, next)
	})
}

func (a *Access) serveWithinLimits(w http.ResponseWriter, r *http.Request, name string, next http.Handler) {
	size, err := a.limitsOf(name).uploads.receive(w, r)
	if err != nil {
		w.Header().Set("Connection", "close")
		writeError(w, http.StatusBadRequest, err)
		return
	}
	// A body can be held back until after its token is revoked.
	if hasTokenEnded(r) {
		writeUnauthorized(w, agents.ErrTokenEnded)
		return
	}
	release, err := a.Admit(name, size)
	if err != nil {
		w.Header().Set("Retry-After", "1")
		writeError(w, http.StatusTooManyRequests, err)
		return
	}
	defer release()
	next.ServeHTTP(w, r)
}

// roleOf returns no role for an unknown token, and a login only for an agent's.
func (a *Access) roleOf(r *http.Request) (home.Role, *agents.Login) {
	presented := presentedToken(r)
	for _, role := range []home.Role{home.Operator, home.Subscriber} {
		if subtle.ConstantTimeCompare([]byte(presented), []byte(a.tokens[role])) == 1 && presented != "" {
			return role, nil
		}
	}
	if login := a.agents.ByToken(presented); login != nil {
		return home.Agent, login
	}
	return "", nil
}

func hasTokenEnded(r *http.Request) bool {
	return errors.Is(context.Cause(r.Context()), agents.ErrTokenEnded)
}

func writeUnauthorized(w http.ResponseWriter, err error) {
	w.Header().Set("WWW-Authenticate", `Bearer realm="clearwatch"`)
	writeError(w, http.StatusUnauthorized, err)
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

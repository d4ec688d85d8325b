package api

import (
	"crypto/subtle"
	"errors"
	"fmt"
	"math"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/guard"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/pipeline"
)

const (
	// maxInFlight bounds what one token can hold open, such as requests that wait for a node, or answers that it does not read.
	// It is twice what the pipeline takes for one wallet, so that a flood for one leaves room for the others.
	maxInFlight = 1024
)

// Access knows the tokens, and how much each may ask.
type Access struct {
	tokens     map[home.Role]string
	allowances map[home.Role]*allowance
}

// allowance is what one token may use, on all interfaces together.
type allowance struct {
	limiter *rate.Limiter
	// Reads are counted apart, because they can wait for the operator for minutes.
	reads, requests *semaphore.Weighted
	largeBytes      *semaphore.Weighted
	uploads         uploads
}

// NewAccess gives each token its own allowance of requests a second.
func NewAccess(tokens map[home.Role]string, perSecond float64) *Access {
	a := &Access{tokens: tokens, allowances: map[home.Role]*allowance{}}
	for role := range tokens {
		a.allowances[role] = &allowance{
			limiter:    rate.NewLimiter(rate.Limit(perSecond), int(math.Ceil(perSecond))),
			reads:      semaphore.NewWeighted(maxInFlight),
			requests:   semaphore.NewWeighted(maxInFlight),
			largeBytes: semaphore.NewWeighted(pipeline.MaxLargeBytes),
		}
	}
	return a
}

// Admit counts one request of a role, whose body of the given size has arrived in full, until release is called.
func (a *Access) Admit(role home.Role, size int) (release func(), err error) {
	own := a.allowances[role]
	if !own.limiter.Allow() {
		return nil, fmt.Errorf("over the rate limit of %g requests a second (rate_limit in the config)", own.limiter.Limit())
	}
	places := own.requests
	if size == 0 {
		places = own.reads
	}
	if !places.TryAcquire(1) {
		return nil, fmt.Errorf("over the limit of %d requests at once; ask again shortly", maxInFlight)
	}
	if size <= request.SmallBytes {
		return func() { places.Release(1) }, nil
	}
	if !own.largeBytes.TryAcquire(int64(size)) {
		places.Release(1)
		return nil, fmt.Errorf("over the limit of %d MiB of large requests at once; ask again shortly", pipeline.MaxLargeBytes>>20)
	}
	return func() {
		own.largeBytes.Release(int64(size))
		places.Release(1)
	}, nil
}

// Only lets the given roles through to next. A request takes a place only once its body has arrived.
func (a *Access) Only(next http.Handler, roles ...home.Role) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		role, known := a.roleOf(r)
		if !known {
			w.Header().Set("WWW-Authenticate", `Bearer realm="clearwatch"`)
			writeError(w, http.StatusUnauthorized, errors.New("the token is missing or wrong; send one from the daemon's home as a Bearer token"))
			return
		}
		if !slices.Contains(roles, role) {
			writeError(w, http.StatusForbidden, fmt.Errorf("the %s's token may not do this", role))
			return
		}
		r = r.WithContext(guard.WithName(r.Context(), string(role)))
		size, err := a.allowances[role].uploads.receive(w, r)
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
	_, presented, _ := r.BasicAuth()
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		presented = strings.TrimSpace(token)
	}
	for role, token := range a.tokens {
		if subtle.ConstantTimeCompare([]byte(presented), []byte(token)) == 1 {
			return role, true
		}
	}
	return "", false
}

// SameSite keeps web pages out. A page can aim a browser at this port, either
// directly (a foreign Origin) or by pointing its own name here (a foreign Host).
func SameSite(next http.Handler, hosts []string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		origin, err := url.Parse(r.Header.Get("Origin"))
		switch {
		case !isOurHost(r, hosts):
			writeError(w, http.StatusForbidden, errors.New("foreign Host; to use this name, add it to hosts in the config"))
		case r.Header["Origin"] != nil && (err != nil || !strings.EqualFold(origin.Host, r.Host)):
			writeError(w, http.StatusForbidden, errors.New("foreign Origin"))
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func isOurHost(r *http.Request, hosts []string) bool {
	name := (&url.URL{Host: r.Host}).Hostname()
	if ip, err := netip.ParseAddr(name); err == nil {
		local, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
		if ip.IsLoopback() || local != nil && local.AddrPort().Addr().Unmap() == ip.Unmap() {
			return true
		}
	}
	return strings.EqualFold(name, "localhost") ||
		slices.ContainsFunc(hosts, func(host string) bool { return strings.EqualFold(host, name) || strings.EqualFold(host, r.Host) })
}

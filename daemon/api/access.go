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
)

// maxInFlight bounds what one token can hold open, such as requests that wait for a node, or answers that it does not read.
const maxInFlight = 512

// Access knows the tokens, and how fast each may ask.
type Access struct {
	tokens   map[home.Role]string
	limiters map[home.Role]*rate.Limiter
	inFlight map[home.Role]*semaphore.Weighted
}

// NewAccess gives each token its own allowance of requests a second.
func NewAccess(tokens map[home.Role]string, perSecond float64) *Access {
	a := &Access{tokens: tokens, limiters: map[home.Role]*rate.Limiter{}, inFlight: map[home.Role]*semaphore.Weighted{}}
	for role := range tokens {
		a.limiters[role] = rate.NewLimiter(rate.Limit(perSecond), int(math.Ceil(perSecond)))
		a.inFlight[role] = semaphore.NewWeighted(maxInFlight)
	}
	return a
}

// Admit counts one request of a role, on any interface.
func (a *Access) Admit(role home.Role) error {
	if limiter := a.limiters[role]; !limiter.Allow() {
		return fmt.Errorf("over the rate limit of %g requests a second (rate_limit in the config)", limiter.Limit())
	}
	return nil
}

// Only lets the given roles through to next.
func (a *Access) Only(next http.Handler, roles ...home.Role) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		role, known := a.roleOf(r)
		if !known {
			w.Header().Set("WWW-Authenticate", `Bearer realm="clearwatch"`)
			writeError(w, http.StatusUnauthorized, errors.New("the token is missing or wrong; send one from the daemon's home as a Bearer token"))
		} else if !slices.Contains(roles, role) {
			writeError(w, http.StatusForbidden, fmt.Errorf("the %s's token may not do this", role))
		} else if err := a.Admit(role); err != nil {
			w.Header().Set("Retry-After", "1")
			writeError(w, http.StatusTooManyRequests, err)
		} else if !a.inFlight[role].TryAcquire(1) {
			w.Header().Set("Retry-After", "1")
			writeError(w, http.StatusTooManyRequests, fmt.Errorf("over the limit of %d requests at once; ask again shortly", maxInFlight))
		} else {
			defer a.inFlight[role].Release(1)
			next.ServeHTTP(w, r)
		}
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

package api

import (
	"errors"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// SameSite keeps web pages out. A page can aim a browser at this port, either
// directly (a foreign Origin) or by pointing its own name here (a foreign Host).
func SameSite(next http.Handler, hosts []string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case !isOurHost(r, hosts):
			writeError(w, http.StatusForbidden, errors.New("foreign Host: the operator has not named it in hosts"))
		case hasForeignOrigin(r):
			writeError(w, http.StatusForbidden, errors.New("foreign Origin"))
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func hasForeignOrigin(r *http.Request) bool {
	if r.Header["Origin"] == nil {
		return false
	}
	origin, err := url.Parse(r.Header.Get("Origin"))
	return err != nil || !strings.EqualFold(origin.Host, r.Host)
}

// isOurHost reports whether a request names this machine, or one of hosts. An entry of hosts may have a port.
func isOurHost(r *http.Request, hosts []string) bool {
	name := (&url.URL{Host: r.Host}).Hostname()
	if strings.EqualFold(name, "localhost") || isOurAddress(r, name) {
		return true
	}
	return slices.ContainsFunc(hosts, func(host string) bool {
		return strings.EqualFold(host, name) || strings.EqualFold(host, r.Host)
	})
}

// isOurAddress reports whether name is a loopback address, or the address at which the request arrived.
func isOurAddress(r *http.Request, name string) bool {
	ip, err := netip.ParseAddr(name)
	if err != nil {
		return false
	}
	if ip.IsLoopback() {
		return true
	}
	local, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	return local != nil && local.AddrPort().Addr().Unmap() == ip.Unmap()
}

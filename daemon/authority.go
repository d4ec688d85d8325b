package daemon

import (
	"cmp"

	"github.com/clearwatch/clearwatch/internal/authority"
	"github.com/clearwatch/clearwatch/mcp"
)

// openAuthority also puts the policy in force, since agents may have added addresses to watch.
func (e *engine) openAuthority() (err error) {
	e.authority = &authority.Authority{
		Store:    e.store,
		Identity: e.identity,
		Scopes:   mcp.Scopes(),
		Site:     e.site,
		Now:      e.clock.Now,
	}
	e.watchlist, err = authority.OpenWatchlist(e.store, e.config.Chains, &e.policy, e.config.Policy)
	return err
}

// site returns the URL of the HTTP interface, and whether this process serves it.
// A command opens no port, so it names the one that the daemon would have.
func (e *engine) site() (url string, isServed bool) {
	return cmp.Or(e.status.HTTP, "http://"+e.config.Listen), e.status.Daemon
}

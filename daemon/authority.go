package daemon

import (
	"cmp"

	"github.com/clearwatch/clearwatch/internal/authority"
	"github.com/clearwatch/clearwatch/mcp"
)

// openAuthority also puts the policy in force, since agents may have added addresses to watch.
func (e *engine) openAuthority() (err error) {
	site := func() (string, bool) { return cmp.Or(e.status.HTTP, "http://"+e.config.Listen), e.status.Daemon }
	e.authority = &authority.Authority{Store: e.store, Identity: e.identity, Scopes: mcp.Scopes(), Site: site, Now: e.clock.Now}
	e.watchlist, err = authority.OpenWatchlist(e.store, e.config.Chains, &e.policy, e.config.Policy)
	return err
}

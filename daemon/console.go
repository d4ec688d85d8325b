package daemon

import (
	"net/http"

	"github.com/clearwatch/clearwatch/daemon/console"
	"github.com/clearwatch/clearwatch/internal/preflight"
)

// routesWithConsole is for the daemon's port alone: no browser reaches the home's socket.
func (e *engine) routesWithConsole() *http.ServeMux {
	pages := &console.Console{
		Service:    e.server.Service,
		Previewer:  preflight.Previewer{Service: e.server.Service, Chains: e.chains},
		Store:      e.store,
		Identity:   e.identity,
		Authority:  e.authority,
		Watchlist:  e.server.Watchlist,
		Agents:     e.agents,
		Allowances: e.allowances,
		Settings:   e.settings,
		Status:     e.currentStatus,
		Log:        e.log,
	}
	e.server.SignIn = func() string { return e.authority.URL(pages.Link()) }
	routes := e.server.Routes()
	pages.AddRoutes(routes)
	return routes
}

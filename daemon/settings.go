package daemon

import (
	"cmp"

	"github.com/clearwatch/clearwatch/daemon/settings"
	"github.com/clearwatch/clearwatch/internal/config"
	"github.com/clearwatch/clearwatch/internal/guard"
)

func (e *engine) newSettings(service *guard.Service) *settings.Settings {
	return settings.New(settings.Options{
		Started:  e.config,
		Path:     func() string { return cmp.Or(e.config.Path, e.home.ConfigPath()) },
		Service:  service,
		Enforce:  e.watchlist.Enforce,
		Appliers: map[string]func(*config.Config) error{"gate": e.applyGate, "notify": e.applyNotify},
		Log:      e.log,
	})
}

func (e *engine) applyNotify(cfg *config.Config) error { return e.notifier.Reopen(cfg.Notify) }

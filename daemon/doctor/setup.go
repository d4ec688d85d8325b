package doctor

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"time"

	"github.com/clearwatch/clearwatch/daemon"
	"github.com/clearwatch/clearwatch/metadata/attest/auditor"
	"github.com/clearwatch/clearwatch/metadata/registry"
	"github.com/clearwatch/clearwatch/verdict"
)

func (e *exam) descriptors(ctx context.Context) []Check {
	ctx, cancel := context.WithTimeout(ctx, e.Patience)
	defer cancel()
	settings := e.Config.Metadata
	checks := together([]probe{
		func() []Check { return source(ctx, "metadata.registry", settings.Registry) },
		func() []Check {
			if settings.KaiSign.Descriptors == "" {
				return nil
			}
			return source(ctx, "metadata.kaisign.descriptors", settings.KaiSign.Descriptors)
		},
		e.catalog,
	})
	if settings.KaiSign.ChainID == 0 {
		checks = append(checks, found(Off, "KaiSign", "its attestations are not read: metadata.kaisign is off, or sepolia is not among the chains")...)
	}
	if len(settings.Auditors) == 0 || e.Config.Chains.ByID(auditor.ChainID) == nil {
		checks = append(checks, found(Off, "auditors", "their attestations do not count: metadata.auditors is off, or ethereum is not among the chains")...)
	}
	return checks
}

func source(ctx context.Context, key, source string) []Check {
	if source == "" {
		return found(Off, "source", "%s is off", key)
	}
	if err := registry.Probe(ctx, source); err != nil {
		return trouble(Failed, "source", fmt.Errorf("%s: %w", key, err), "check it and this machine's network; it also takes a folder, an archive, or off")
	}
	return found(OK, "source", "%s can be reached", key)
}

func (e *exam) catalog() []Check {
	const name = "files"
	c, err := daemon.OpenCatalog(e.Home, e.Config, slog.New(slog.DiscardHandler))
	if err != nil {
		return trouble(Failed, name, err, "create the folder, or take it out")
	}
	c.Load()
	switch s := c.Status(); {
	case !s.RegistryOff && s.LastSync.IsZero():
		return trouble(Warning, name, "the registry has not been synced", "run clearwatch metadata sync")
	case s.Refused > 0:
		return trouble(Warning, name, fmt.Sprintf("%d local, %d from the registry, and %d refused", s.Local, s.Registry, s.Refused), "clearwatch status says why each was refused")
	case s.RegistryOff:
		return found(OK, name, "%d local, beside the built-in ones", s.Local)
	default:
		return found(OK, name, "%d local, and %d from the registry as of %s", s.Local, s.Registry, s.LastSync.Format(time.DateOnly))
	}
}

// guard checks what needs no network.
func (e *exam) guard() (checks []Check) {
	add := func(more []Check) { checks = append(checks, more...) }
	if e.Home.DaemonClaimed() {
		add(found(OK, "daemon", "it is running"))
	} else {
		add(trouble(Warning, "daemon", "it is not running, so requests are judged but no chain is watched", "start clearwatch run"))
	}
	if len(e.Config.Policy.Wallets) == 0 {
		add(trouble(Warning, "wallets", "none is named, so none is watched", "run clearwatch init, or add wallets to the config"))
	}
	for _, party := range e.Config.Policy.Wallets {
		add(found(OK, "wallet", "%s", verdict.Named(party.Name, party.Address)))
	}
	for _, port := range [][2]string{{"listen", e.Config.Listen}, {"nats.listen", e.Config.NATSListen}} {
		if host, _, err := net.SplitHostPort(port[1]); err == nil && !isLoopback(host) {
			add(trouble(Warning, port[0], "other machines can reach it, and tokens travel unencrypted", "listen on 127.0.0.1, or put TLS in front"))
		}
	}
	if len(e.Config.Notify) == 0 {
		add(trouble(Warning, "notify", "no target is set, so an alert waits until someone looks", "add a webhook, Slack, Discord or Telegram under notify"))
	}
	for _, target := range e.Config.Notify {
		if u, err := url.Parse(target.URL); err == nil && u.Scheme == "http" && !isLoopback(u.Hostname()) {
			add(trouble(Warning, target.Key, "alerts would travel unencrypted", "use an https URL"))
		} else {
			add(found(OK, target.Key, "%s, for %s and worse; its settings are well formed, and nothing was sent", target.Kind, target.MinSeverity))
		}
	}
	return checks
}

func isLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }

package doctor

import (
	"context"
	"net"
	"net/url"
	"slices"

	"github.com/clearwatch/clearwatch/daemon/notify"
	"github.com/clearwatch/clearwatch/verdict"
)

// checkGuard checks what needs no chain.
func (c *checker) checkGuard(ctx context.Context) []Check {
	return slices.Concat(
		c.checkDaemon(),
		c.checkConfigInForce(ctx),
		c.checkWallets(),
		checkListener("listen", c.Config.Listen),
		checkListener("nats.listen", c.Config.NATSListen),
		c.checkAlertTargets(ctx),
		c.checkStore(ctx),
	)
}

func (c *checker) checkDaemon() []Check {
	if c.Home.DaemonClaimed() {
		return result(OK, "daemon", "it is running")
	}
	return problem(Warning, "daemon", "it is not running, so requests are judged but no chain is watched", "start clearwatch run")
}

func (c *checker) checkWallets() []Check {
	if len(c.Config.Policy.Wallets) == 0 {
		return problem(Warning, "wallets", "none is named, so none is watched", "run clearwatch init, or add wallets to the config")
	}
	var checks []Check
	for _, party := range c.Config.Policy.Wallets {
		checks = append(checks, result(OK, "wallet", "%s", verdict.Named(party.Name, party.Address))...)
	}
	return checks
}

// checkListener says nothing about a listener on loopback.
func checkListener(key, address string) []Check {
	host, _, err := net.SplitHostPort(address)
	if err != nil || isLoopback(host) {
		return nil
	}
	return problem(Warning, key, "other machines can reach it, and tokens travel unencrypted", "listen on 127.0.0.1, or put TLS in front")
}

func (c *checker) checkAlertTargets(ctx context.Context) []Check {
	if len(c.Config.Notify) == 0 {
		detail := "no target is set, so an alert waits until someone looks"
		return problem(Warning, "notify", detail, "add a webhook, Slack, Discord or Telegram under notify")
	}
	var probes []probe
	for _, target := range c.Config.Notify {
		probes = append(probes, func() []Check { return c.checkAlertTarget(ctx, target) })
	}
	return runAll(probes)
}

func (c *checker) checkAlertTarget(ctx context.Context, target notify.Target) []Check {
	address, err := url.Parse(target.URL)
	if err == nil && address.Scheme == "http" && !isLoopback(address.Hostname()) {
		return problem(Warning, target.Key, "alerts would travel unencrypted", "use an https URL")
	}
	if len(target.Approvers) > 0 {
		return c.checkButtons(ctx, target)
	}
	return result(OK, target.Key, "%s, for %s and worse; its settings are well formed, and nothing was sent",
		target.Kind, target.MinSeverity)
}

// checkButtons takes no press, so it is safe beside a running daemon.
func (c *checker) checkButtons(ctx context.Context, target notify.Target) []Check {
	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	found, err := notify.Probe(ctx, target)
	switch {
	case err != nil:
		return problem(Failed, target.Key, err.Error(), "correct the entry, or the set-up of its bot")
	case target.MinSeverity == verdict.Critical:
		const detail = "a review is a warning, so none is sent here, and only Pause is offered"
		return problem(Warning, target.Key, detail, "set min_severity to warning")
	}
	return result(OK, target.Key, "%s, with buttons; %s. Nothing was sent, and clearwatch status says whether presses arrive",
		target.Kind, found)
}

func isLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }

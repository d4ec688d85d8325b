package doctor

import (
	"log/slog"

	"github.com/clearwatch/clearwatch/daemon/bus"
)

// cluster connects with each login, and makes no queue or stream.
func (e *exam) cluster() []Check {
	c := e.Config.Cluster
	if c == nil {
		return nil
	}
	b, err := bus.Join(c, e.Worker, slog.New(slog.DiscardHandler))
	if err != nil {
		return trouble(Failed, "cluster", err, "correct that, in the config or on the servers")
	}
	b.Stop()
	checks := found(OK, "cluster", "a server takes each login, and messages of the size that is needed")
	if !e.Worker && c.SharesStages() {
		checks = append(checks, trouble(Warning, "accounts", bus.SharedWarning, "give each an account of its own, as configs/nats/accounts.conf does")...)
	}
	return checks
}

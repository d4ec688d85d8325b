package doctor

import (
	"log/slog"

	"github.com/clearwatch/clearwatch/daemon/bus"
)

// checkCluster connects with each login, and makes no queue or stream.
func (c *checker) checkCluster() []Check {
	cluster := c.Config.Cluster
	if cluster == nil {
		return nil
	}
	join := bus.JoinAsOwner
	if c.Worker {
		join = bus.JoinAsWorker
	}
	connections, err := join(cluster, slog.New(slog.DiscardHandler))
	if err != nil {
		return problem(Failed, "cluster", err.Error(), "correct that, in the config or on the servers")
	}
	connections.Stop()
	checks := result(OK, "cluster", "a server takes each login, and messages of the size that is needed")
	if !c.Worker && cluster.SharesStagesAccount() {
		fix := "give each an account of its own, as configs/nats/accounts.conf does"
		checks = append(checks, problem(Warning, "accounts", bus.SharedWarning, fix)...)
	}
	return checks
}

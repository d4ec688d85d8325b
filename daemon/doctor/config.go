package doctor

import (
	"cmp"
	"context"

	"github.com/clearwatch/clearwatch/daemon"
	"github.com/clearwatch/clearwatch/daemon/api"
)

// checkConfigInForce matters because every other check is of the file, and says nothing about a process that runs with another.
func (c *checker) checkConfigInForce(ctx context.Context) []Check {
	const name = "config"
	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	status, err := daemon.OwnerStatus(ctx, c.Home)
	// With no owner, the next one reads the file. The store's check reports one that does not answer.
	if err != nil || status.Config == nil {
		return nil
	}
	if !api.IsSameFile(status.Config.Path, c.Config.Path) {
		detail := "this file is not in force, since clearwatch runs with " + cmp.Or(status.Config.Path, "no config")
		return problem(Failed, name, detail, "restart clearwatch with this file")
	}
	what, fix := status.Config.Problem()
	if what != "" {
		return problem(Failed, name, what, fix)
	}
	return result(OK, name, "it is in force")
}

// Package mempool reports transactions before they are mined, as early as each chain shows them.
package mempool

import (
	"context"

	"github.com/clearwatch/clearwatch/watchers"
)

// Run watches until ctx ends.
func Run(ctx context.Context, c watchers.Chain) {
	c.Health.Rests(c.Network, "pending", "transactions are seen only once they are mined")
	<-ctx.Done()
}

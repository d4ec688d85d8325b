// Package blocks finds what has been mined that has to do with a watched address.
package blocks

import (
	"context"

	"github.com/clearwatch/clearwatch/watchers"
)

// Run watches the chain's blocks until ctx ends.
func Run(ctx context.Context, c watchers.Chain) {
	c.Health.Rests(c.Network, "blocks", "blocks are not read yet")
	<-ctx.Done()
}

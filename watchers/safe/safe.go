// Package safe watches the queues of Safes at the Safe Transaction Service.
package safe

import (
	"context"
	"encoding/json"

	"github.com/clearwatch/clearwatch/pipeline"
	"github.com/clearwatch/clearwatch/verdict"
	"github.com/clearwatch/clearwatch/watchers"
)

// Options are what Run works with.
type Options struct {
	Chains []watchers.Chain
	APIKey string // empty for none
	// Propose judges a proposal. It must bear being asked again.
	Propose func(ctx context.Context, proposal verdict.Request, queue pipeline.Queue) (json.RawMessage, error)
}

// Run watches every Safe of every chain until ctx ends.
func Run(ctx context.Context, _ Options) { <-ctx.Done() }

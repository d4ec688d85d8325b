package pipeline

import (
	"context"
	"fmt"
	"strings"
)

// Stages lists the stages in order.
var Stages = []string{Verify, Decode, Simulate, Sign}

// Depth is how many jobs wait in one lane of a stage, or are being worked on.
type Depth struct {
	Stage, Lane string
	Jobs        uint64
}

// Depths asks NATS about every queue, so it fails if one of them is gone.
func (p *Pipeline) Depths(ctx context.Context) (depths []Depth, _ error) {
	for _, stage := range Stages {
		for _, lane := range []string{asked, watched} {
			consumer, err := p.JetStream.Consumer(ctx, strings.ToUpper(stage), lane)
			if err != nil {
				return nil, fmt.Errorf("the %s queue: %w", stage, err)
			}
			info := consumer.CachedInfo()
			depths = append(depths, Depth{stage, lane, info.NumPending + uint64(info.NumAckPending)})
		}
	}
	return depths, nil
}

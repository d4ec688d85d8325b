package pipeline

import (
	"context"
	"fmt"
)

// Depth is how many jobs wait in one lane of a stage, or are being worked on.
type Depth struct {
	Stage, Lane string
	Jobs        uint64
}

// Depths asks NATS about every queue, so it fails if one of them is gone.
func (p *Pipeline) Depths(ctx context.Context) ([]Depth, error) {
	var depths []Depth
	for _, q := range queues {
		consumer, err := p.consumer(ctx, q)
		if err != nil {
			return nil, fmt.Errorf("the %s queue: %w", q.stage, RedactNATSError(err))
		}
		info := consumer.CachedInfo()
		jobs := info.NumPending + uint64(info.NumAckPending)
		depths = append(depths, Depth{Stage: q.stage, Lane: string(q.lane), Jobs: jobs})
	}
	return depths, nil
}

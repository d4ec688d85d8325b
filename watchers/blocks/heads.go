package blocks

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/ethereum/go-ethereum/common/hexutil"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/clock"
	"github.com/clearwatch/clearwatch/internal/shield"
)

// slowPoll is how many times less often a chain is polled while it announces its blocks.
const slowPoll = 5

// heads says when to look at the chain. An announcement is only a wake-up, so
// nothing is lost with one.
type heads struct {
	network *chain.Network
	// minInterval is the least time between steps, so that fast blocks share one.
	minInterval time.Duration
	wake        chan struct{}

	live      atomic.Bool
	announced atomic.Uint64
	failure   atomic.Pointer[error]
}

func newHeads(network *chain.Network, public bool) *heads {
	h := &heads{network: network, minInterval: min(network.Poll, 500*time.Millisecond), wake: make(chan struct{}, 1)}
	if public {
		h.minInterval = network.Poll
	}
	return h
}

// listen keeps a subscription open until ctx ends.
func (h *heads) listen(ctx context.Context) {
	pause := backoff.NewExponentialBackOff()
	pause.InitialInterval = h.minInterval
	for h.network.WS != "" && ctx.Err() == nil {
		err := shield.Do(func() error { return h.follow(ctx, pause.Reset) })
		h.failure.Store(&err)
		if h.live.Swap(false) {
			h.wakeUp()
		}
		clock.Sleep(ctx, pause.NextBackOff())
	}
}

// follow returns when the subscription drops or goes silent.
func (h *heads) follow(ctx context.Context, heard func()) error {
	subscription, err := h.network.Subscribe(ctx, "newHeads")
	if err != nil {
		return err
	}
	defer subscription.Close()
	h.live.Store(true)
	for {
		h.wakeUp()
		event, err := subscription.Next(ctx, h.network.BlindAfter)
		if err != nil {
			return err
		}
		var head struct{ Number hexutil.Uint64 }
		if json.Unmarshal(event, &head) == nil {
			h.announced.Store(uint64(head.Number))
			heard()
		}
	}
}

func (h *heads) wakeUp() {
	select {
	case h.wake <- struct{}{}:
	default:
	}
}

// await returns when the step after the one that began at started is due.
func (h *heads) await(ctx context.Context, started time.Time, tip uint64, failed bool) {
	if failed {
		started = time.Now()
	}
	poll := h.network.Poll
	if h.live.Load() && !failed && h.announced.Load() <= tip {
		poll *= slowPoll
	}
	select {
	case <-ctx.Done():
	case <-time.After(time.Until(started.Add(poll))):
	case <-h.wake:
		clock.Sleep(ctx, time.Until(started.Add(h.minInterval)))
	}
}

func (h *heads) String() string {
	if h.live.Load() {
		return "new blocks are announced over WebSocket"
	}
	if failure := h.failure.Load(); failure != nil {
		return fmt.Sprintf("polling every %s (%v)", h.network.Poll, *failure)
	}
	return fmt.Sprintf("polling every %s", h.network.Poll)
}

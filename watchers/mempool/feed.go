package mempool

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/clearwatch/clearwatch/internal/chain"
)

const byFeed = after + "by the sequencer feed, a moment before nodes have the block"

// followFeed reads Arbitrum's feed from where the last connection ended.
func (w *watcher) followFeed(ctx context.Context) error {
	feed, err := w.Network.OpenFeed(ctx, w.resumeAt)
	if err != nil {
		return err
	}
	defer feed.Close()
	if !w.busy() {
		w.Health.Sees(w.Network, name, byFeed)
	}
	deadline, lags := time.Now().Add(w.patience()), false
	for {
		messages, err := feed.Next(deadline)
		switch silent := errors.Is(err, chain.ErrSilent); {
		case silent && !w.busy():
			return nil
		case silent && lags:
			return fmt.Errorf("feed of %s: it lags, or this machine's clock is fast", w.Network.Name)
		case err != nil:
			return err
		}
		for _, message := range messages {
			w.resumeAt = message.Number + 1
			// A relay starts with its backlog, which was mined long ago.
			if lags = w.busy() && time.Since(message.Time) > w.Network.MaxHeadAge; !lags {
				w.queue.offer(message.Transactions)
				w.Health.Sees(w.Network, name, byFeed)
				deadline, w.pause = time.Now().Add(w.patience()), 0
			}
		}
	}
}

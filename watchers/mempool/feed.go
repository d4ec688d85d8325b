package mempool

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/clearwatch/clearwatch/internal/chain"
)

const byFeed = seesAfter + "by the sequencer feed, a moment before nodes have the block"

// followFeed reads Arbitrum's feed from where the last connection ended.
func (w *watcher) followFeed(ctx context.Context) error {
	feed, err := w.Network.OpenFeed(ctx, w.resumeAt)
	if err != nil {
		return err
	}
	defer feed.Close()
	if !w.expectsTraffic() {
		w.Health.ReportWatching(w.Network, name, byFeed)
	}
	deadline := time.Now().Add(w.maxSilence())
	lags := false
	for {
		messages, err := feed.Next(deadline)
		silent := errors.Is(err, chain.ErrSilent)
		switch {
		case silent && !w.expectsTraffic():
			return nil
		case silent && lags:
			return fmt.Errorf("feed of %s: it lags, or this machine's clock is fast", w.Network.Name)
		case err != nil:
			return err
		}
		for _, message := range messages {
			w.resumeAt = message.Number + 1
			// A relay starts with its backlog, which was mined long ago.
			lags = w.expectsTraffic() && time.Since(message.Time) > w.Network.MaxHeadAge
			if !lags {
				w.queue.offer(message.Transactions)
				w.Health.ReportWatching(w.Network, name, byFeed)
				deadline = time.Now().Add(w.maxSilence())
				w.pause = 0
			}
		}
	}
}

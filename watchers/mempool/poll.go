package mempool

import (
	"context"
	"time"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/clock"
)

// source is one way to ask a node for pending transactions.
type source struct {
	how  string
	read func(context.Context) ([]chain.Transaction, error)
}

// snapshots returns the sources that show what is pending now, best first.
func (w *watcher) snapshots() []source {
	if w.Network.Stack.Pending == chain.PendingBlock {
		return []source{{
			how:  seesAfter + "by polling the pending block, before the block is sealed",
			read: w.pendingBlock,
		}}
	}
	return []source{
		{
			how:  seesBefore + "by polling txpool_content",
			read: w.wholePool,
		},
		{
			how:  seesBefore + "by polling txpool_contentFrom, which shows only those that a watched wallet sends itself",
			read: w.ownPool,
		},
		{
			how:  seesBefore + "by polling the pending block, which shows only those that the node would mine next",
			read: w.pendingBlock,
		},
	}
}

// sweep picks up what was sent while nothing listened. It reports false if another try might do better.
func (w *watcher) sweep(ctx context.Context) bool {
	isHopeless := true
	for _, snapshot := range w.snapshots() {
		txs, err := snapshot.read(ctx)
		if err == nil {
			w.queue.offer(txs)
			return true
		}
		isHopeless = isHopeless && isUnsupported(err)
	}
	return isHopeless
}

// poll uses the best source that works, for the given time. The note is added to its health.
func (w *watcher) poll(ctx context.Context, duration time.Duration, note string) error {
	sources := w.snapshots()
	if w.Network.Stack.Pending == chain.PublicMempool {
		f := &filter{watcher: w}
		defer f.remove(ctx)
		sources = append([]source{f.source()}, sources...)
	}
	failure := chain.ErrUnsupported
	for _, candidate := range sources {
		txs, err := candidate.read(ctx)
		if err != nil {
			isFirstRealFailure := isUnsupported(failure) && !isUnsupported(err)
			if isFirstRealFailure {
				failure = err
				// The better source may be back soon, so a worse one is not used for long.
				duration = min(duration, w.maxSilence())
			}
			continue
		}
		err = w.keepPolling(ctx, candidate, txs, duration, note)
		if !isUnsupported(err) {
			return err
		}
	}
	return failure
}

// keepPolling offers the transactions that a source has just given, and goes on reading it until the time is up or it fails.
func (w *watcher) keepPolling(ctx context.Context, from source, txs []chain.Transaction, duration time.Duration, note string) error {
	end := time.Now().Add(duration)
	for {
		w.queue.offer(txs)
		w.Health.ReportWatching(w.Network, name, from.how+note)
		// With a note, polling only stands in for a subscription, and the pause is that subscription's.
		if note == "" {
			w.pause = 0
		}
		if !clock.Sleep(ctx, w.Network.Poll) || time.Now().After(end) {
			return nil
		}
		var err error
		txs, err = from.read(ctx)
		if err != nil {
			return err
		}
	}
}

package mempool

import (
	"context"
	"time"

	"github.com/clearwatch/clearwatch/internal/chain"
)

// means is one way to ask a node for pending transactions.
type means struct {
	how  string
	read func(context.Context) ([]chain.Transaction, error)
}

// snapshots are the means that show what is pending now, best first.
func (w *watcher) snapshots() []means {
	if w.Network.Stack.Pending == chain.PendingBlock {
		return []means{{after + "by polling the pending block, before the block is sealed", w.pendingBlock}}
	}
	return []means{
		{before + "by polling txpool_content", w.wholePool},
		{before + "by polling txpool_contentFrom, which shows only those that a watched wallet sends itself", w.ownPool},
		{before + "by polling the pending block, which shows only those that the node would mine next", w.pendingBlock},
	}
}

// sweep picks up what was sent while nothing listened. It reports false if another try might do better.
func (w *watcher) sweep(ctx context.Context) bool {
	done := true
	for _, m := range w.snapshots() {
		txs, err := m.read(ctx)
		if err == nil {
			w.queue.offer(txs)
			return true
		}
		done = done && lacking(err)
	}
	return done
}

// poll uses the best means that works, for the given time. The note is added to its health.
func (w *watcher) poll(ctx context.Context, lasting time.Duration, note string) error {
	all := w.snapshots()
	if w.Network.Stack.Pending == chain.PublicMempool {
		f := &filter{watcher: w}
		defer f.remove(ctx)
		all = append([]means{f.means()}, all...)
	}
	failure := chain.ErrUnsupported
	for _, m := range all {
		txs, err := m.read(ctx)
		if err != nil {
			if lacking(failure) && !lacking(err) {
				failure, lasting = err, min(lasting, w.patience()) // the better means may be back soon
			}
			continue
		}
		for end := time.Now().Add(lasting); err == nil; txs, err = m.read(ctx) {
			w.queue.offer(txs)
			w.Health.Sees(w.Network, name, m.how+note)
			if note == "" { // or else the pause is the subscription's
				w.pause = 0
			}
			if !sleep(ctx, w.Network.Poll) || time.Now().After(end) {
				return nil
			}
		}
		if !lacking(err) {
			return err
		}
	}
	return failure
}

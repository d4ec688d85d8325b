package blocks

import (
	"context"
	"fmt"
	"slices"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

// maxOrphans bounds the walk down a branch that has left the chain.
const maxOrphans = 64

// followReorg takes the cursor back to the chain that leads to head, if it is not on it.
func (w *watcher) followReorg(ctx context.Context, head *chain.Header) error {
	marks := slices.Clone(w.cursor.Passed)
	if w.cursor.Offered != nil {
		marks = append(marks, *w.cursor.Offered)
	}
	last := marks[len(marks)-1]
	shared, err := w.countShared(ctx, head, marks)
	if err != nil || shared == len(marks) {
		return err
	}
	// A lower head is a node that lags, unless a hash differs or it was made later.
	if marks[shared].Number > uint64(head.Number) && uint64(head.Time) <= last.Time {
		return fmt.Errorf("the node lags: its newest block is %d, but block %d was already seen", head.Number, last.Number)
	}

	fork, exact := w.forkBelow(ctx, head, marks[shared])
	switch {
	case exact:
	case shared > 0:
		fork = marks[shared-1]
	default:
		if fork, err = w.startOver(ctx, head); err != nil {
			return err
		}
	}
	w.forgetProgress()
	if err := w.Sink.Reorged(ctx, w.Network.ID, fork.Number+1); err != nil {
		return fmt.Errorf("take in the reorganisation from block %d: %w", fork.Number+1, err)
	}
	w.Log.Info("the chain was reorganised", "chain", w.Network.Name, "from", fork.Number+1)
	if tip := w.cursor.tip(); fork.Number > tip.Number {
		fork = tip
	}
	return w.cursor.restartAt(fork)
}

// countShared returns how many of the marks are on the chain that leads to head.
func (w *watcher) countShared(ctx context.Context, head *chain.Header, marks []mark) (int, error) {
	low, high := 0, len(marks)
	// From the newest, in growing strides: most reorganisations are shallow, and old blocks may be pruned.
	for stride := 1; low < high; stride *= 2 {
		i := max(high-stride, (low+high)/2)
		held, err := w.node.holds(ctx, head, marks[i])
		if err != nil {
			return 0, err
		}
		if held {
			low = i + 1
		} else {
			high = i
		}
	}
	return low, nil
}

// forkBelow finds the last block that an orphan shares with the chain. Not every node keeps orphans.
func (w *watcher) forkBelow(ctx context.Context, head *chain.Header, orphan mark) (mark, bool) {
	for range min(maxOrphans, orphan.Number) {
		var header chain.Header
		if w.node.try(ctx, &chain.Call{Method: "eth_getBlockByHash", Params: []any{orphan.Hash, false}, Result: &header}) != nil {
			break
		}
		orphan = mark{Number: orphan.Number - 1, Hash: header.ParentHash, Time: uint64(header.Time)}
		if held, err := w.node.holds(ctx, head, orphan); err != nil || held {
			return orphan, err == nil
		}
	}
	return mark{}, false
}

// startOver picks where to read from on a chain that has none of the cursor's
// blocks, such as a dev chain that was restarted.
func (w *watcher) startOver(ctx context.Context, head *chain.Header) (mark, error) {
	number := min(w.cursor.Passed[0].Number, uint64(head.Number))
	start, err := w.node.ancestor(ctx, head, number-min(number, maxRange))
	if err == nil && start.Number > 0 {
		err = w.gap("reorg", w.cursor.tip(), verdict.Critical, "%s has none of the blocks that were read before. It is read again after block %d; "+
			"what changed up to that block is not known.", w.Network.Name, start.Number)
	}
	return markOf(start), err
}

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
	refs := slices.Clone(w.cursor.Passed)
	if w.cursor.Offered != nil {
		refs = append(refs, *w.cursor.Offered)
	}
	last := refs[len(refs)-1]
	shared, err := w.countShared(ctx, head, refs)
	if err != nil || shared == len(refs) {
		return err
	}
	// A lower head is a node that lags, unless a hash differs or it was made later.
	if refs[shared].Number > uint64(head.Number) && uint64(head.Time) <= last.Time {
		return fmt.Errorf("the node lags: its newest block is %d, but block %d was already seen", head.Number, last.Number)
	}

	fork, err := w.findFork(ctx, head, refs, shared)
	if err != nil {
		return err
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

// findFork returns the block after which the chain must be read again. The first shared of the cursor's blocks are still on the chain.
func (w *watcher) findFork(ctx context.Context, head *chain.Header, refs []blockRef, shared int) (blockRef, error) {
	if fork, isFound := w.forkBelow(ctx, head, refs[shared]); isFound {
		return fork, nil
	}
	if shared > 0 {
		return refs[shared-1], nil
	}
	return w.startOver(ctx, head)
}

// countShared returns how many of the blocks are on the chain that leads to head.
func (w *watcher) countShared(ctx context.Context, head *chain.Header, refs []blockRef) (int, error) {
	low := 0
	high := len(refs)
	// The search starts at the newest, in growing strides: most reorganisations are shallow, and old blocks may be pruned.
	for stride := 1; low < high; stride *= 2 {
		i := max(high-stride, (low+high)/2)
		isShared, err := w.node.isOnChain(ctx, head, refs[i])
		if err != nil {
			return 0, err
		}
		if isShared {
			low = i + 1
		} else {
			high = i
		}
	}
	return low, nil
}

// forkBelow finds the last block that an orphan shares with the chain. Not every node keeps orphans.
func (w *watcher) forkBelow(ctx context.Context, head *chain.Header, orphan blockRef) (blockRef, bool) {
	for range min(maxOrphans, orphan.Number) {
		var header chain.Header
		call := &chain.Call{Method: "eth_getBlockByHash", Params: []any{orphan.Hash, false}, Result: &header}
		if err := w.node.try(ctx, call); err != nil {
			break
		}
		orphan = blockRef{Number: orphan.Number - 1, Hash: header.ParentHash, Time: uint64(header.Time)}
		isShared, err := w.node.isOnChain(ctx, head, orphan)
		if err != nil {
			break
		}
		if isShared {
			return orphan, true
		}
	}
	return blockRef{}, false
}

// startOver picks where to read from on a chain that has none of the cursor's
// blocks, such as a dev chain that was restarted.
func (w *watcher) startOver(ctx context.Context, head *chain.Header) (blockRef, error) {
	number := min(w.cursor.Passed[0].Number, uint64(head.Number))
	start, err := w.node.ancestor(ctx, head, number-min(number, maxRange))
	if err == nil && start.Number > 0 {
		message := fmt.Sprintf("%s has none of the blocks that were read before. It is read again after block %d; "+
			"what changed up to that block is not known.", w.Network.Name, start.Number)
		err = w.reportGap("reorg", w.cursor.tip(), verdict.Critical, message)
	}
	return refOf(start), err
}

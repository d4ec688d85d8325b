package blocks

import (
	"context"

	"github.com/clearwatch/clearwatch/internal/chain"
)

const (
	// readWhole is the longest range of an Ethereum chain that is read block by block.
	readWhole = 16
	// prunedRange is the most blocks in a step that has to read them all.
	prunedRange = 128
	// lagDepth is how far behind a node can be. It has pruned what it lacks below that.
	lagDepth = 32
)

// advance takes the cursor over one range of the blocks that lead to head.
func (w *watcher) advance(ctx context.Context, head *chain.Header) error {
	tip := w.cursor.tip()
	latest, err := w.node.accounts(ctx, markOf(head), w.watched, w.cursor.Accounts)
	if err != nil {
		return err
	}
	pruned := w.cursor.Pruned != nil
	if pruned {
		if err := w.startAdded(head, latest); err != nil {
			return err
		}
	}
	since := compare(w.cursor.Accounts, latest)
	if pruned && since.moved {
		if err := w.stateGap(); err != nil {
			return err
		}
	}
	width := min(uint64(head.Number)-tip.Number, w.reach)
	stateless := pruned && (since.unknown || since.nonces > 0)
	if stateless {
		width = min(width, prunedRange)
	}
	logs, end, err := w.logs.read(ctx, filtersFor(w.watched), tip.Number, width, head)
	if err != nil {
		return err
	}
	s, err := w.newScan(end, w.thin(logs))
	if err != nil {
		return err
	}
	seesAllCoin, err := s.findCoin(ctx, head, latest)
	if err != nil {
		return err
	}
	if !seesAllCoin {
		w.cursor.CoinSeenSince = new(uint64(end.Number))
	}
	// A call that reverts leaves no log and uses no nonce of the Safe or account
	// that signed it. Where blocks are few, it is worth reading them for those.
	if stateless || w.Network.Stack.HasSlowBlocks && uint64(end.Number)-tip.Number <= readWhole {
		s.addAll(tip.Number, uint64(end.Number))
	}

	atEnd := latest
	if end != head && !since.none() {
		node := w.node
		node.once = pruned
		if atEnd, err = node.accounts(ctx, markOf(end), w.watched, w.cursor.Accounts); pruned && chain.Lacks(err) {
			return s.report(ctx)
		}
	}
	if err == nil && !pruned && !since.none() {
		err = s.searchState(ctx, atEnd)
	}
	if chain.Lacks(err) && uint64(head.Number)-tip.Number > lagDepth {
		w.cursor.Pruned = &tip
		return nil
	}
	if err != nil {
		return err
	}
	if err := s.report(ctx); err != nil {
		return err
	}
	w.cursor.Accounts, w.cursor.AccountsAt, w.cursor.Pruned = atEnd, end.Hash, nil
	return nil
}

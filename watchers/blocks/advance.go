package blocks

import (
	"context"

	"github.com/clearwatch/clearwatch/internal/chain"
)

const (
	// maxWholeRange is the longest range of an Ethereum chain that is read block by block.
	maxWholeRange = 16
	// prunedRange is the most blocks in a step that has to read them all.
	prunedRange = 128
	// lagDepth is how far behind a node can be. It has pruned what it lacks below that.
	lagDepth = 32
)

// advance takes the cursor over one range of the blocks that lead to head.
func (w *watcher) advance(ctx context.Context, head *chain.Header) error {
	latest, err := w.node.accounts(ctx, refOf(head), w.watched, w.cursor.Accounts)
	if err != nil {
		return err
	}
	if w.cursor.isPruned() {
		if err := w.startAdded(head, latest); err != nil {
			return err
		}
	}
	changed := compare(w.cursor.Accounts, latest)
	if w.cursor.isPruned() && changed.moved {
		if err := w.reportStateGap(); err != nil {
			return err
		}
	}
	s, err := w.scanLogsAndTraces(ctx, head, latest, changed)
	if err != nil {
		return err
	}
	return s.finish(ctx, head, latest, changed)
}

// scanLogsAndTraces picks the next range, and finds the blocks in it that can be found without old state.
// The accounts at the head are latest, and changed is how they differ from the cursor's.
func (w *watcher) scanLogsAndTraces(ctx context.Context, head *chain.Header, latest accounts, changed change) (*scan, error) {
	tip := w.cursor.tip().Number
	width := min(uint64(head.Number)-tip, w.maxStep)
	// With no old state to bisect, only reading every block finds where a nonce was used.
	mustReadAll := w.cursor.isPruned() && (changed.unknown || changed.nonces > 0)
	if mustReadAll {
		width = min(width, prunedRange)
	}
	logs, end, err := w.logs.read(ctx, filtersWithArrivals(w.watched), tip, width, head)
	if err != nil {
		return nil, err
	}
	logs, arrivals := w.splitLogs(logs)
	s, err := w.newScan(end, w.limitAddedLogs(logs))
	if err != nil {
		return nil, err
	}
	s.arrivals = arrivals
	s.headNumber = uint64(head.Number)
	seesAllCoin, err := s.findCoin(ctx, head, latest)
	if err != nil {
		return nil, err
	}
	if !seesAllCoin {
		w.cursor.CoinSeenSince = new(uint64(end.Number))
	}
	// A call that reverts leaves no log and uses no nonce of the Safe or account
	// that signed it. Where blocks are few, it is worth reading them for those.
	// They are also worth reading to see who has sent a wallet coin.
	hasFewBlocks := uint64(end.Number)-tip <= maxWholeRange
	if mustReadAll || hasFewBlocks && (w.Network.Stack.HasSlowBlocks || end == head && w.hasGained(latest)) {
		s.addAll(tip, uint64(end.Number))
	}
	return s, nil
}

// finish adds the blocks that only old state can find, gives all to the sink, and notes the accounts at the range's end.
// It also finds out when the node begins to lack that state, and when it has it again.
func (s *scan) finish(ctx context.Context, head *chain.Header, latest accounts, changed change) error {
	tip := s.cursor.tip()
	isPruned := s.cursor.isPruned()
	atEnd := latest
	var err error
	if s.end != head && !changed.none() {
		node := s.node
		node.noRetry = isPruned
		atEnd, err = node.accounts(ctx, refOf(s.end), s.watched, s.cursor.Accounts)
		if isPruned && chain.IsMissingState(err) {
			// The state is still missing, so the cursor moves on with the accounts that it has.
			return s.report(ctx)
		}
	}
	if err == nil && !isPruned && !changed.none() {
		err = s.searchState(ctx, atEnd)
	}
	if chain.IsMissingState(err) && uint64(head.Number)-tip.Number > lagDepth {
		// The cursor stays where it is, and the next step reads this range without state.
		s.cursor.Pruned = &tip
		return nil
	}
	if err != nil {
		return err
	}
	if err := s.report(ctx); err != nil {
		return err
	}
	s.cursor.Accounts = atEnd
	s.cursor.AccountsAt = s.end.Hash
	s.cursor.Pruned = nil
	return nil
}

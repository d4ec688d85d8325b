// Package blocks finds what has been mined that has to do with a watched address.
//
// Blocks reach the sink in order and at least once. The cursor passes none that
// the sink has not taken, or that the node could not give, without an alert.
package blocks

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/clock"
	"github.com/clearwatch/clearwatch/internal/shield"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/watchers"
)

const (
	name = watchers.Blocks
	// maxRange is the most blocks that one step ever takes.
	maxRange = 1000
)

type watcher struct {
	watchers.Chain
	node    node
	heads   *heads
	logs    logReader
	tracing tracing
	cursor  cursor

	watched []common.Address
	// active has the addresses that the blocks which the sink has taken since the last step had to do with.
	active []common.Address
	// maxStep is the most blocks in the next step. It halves after a failure.
	maxStep uint64
	// leastBehind is the least distance from the head while catching up.
	leastBehind uint64
	// failingSince is zero after a step that succeeded.
	failingSince time.Time
}

// Run watches the chain's blocks until ctx ends.
func Run(ctx context.Context, c watchers.Chain) {
	run(ctx, c, c.Network.IsPublic())
}

func run(ctx context.Context, c watchers.Chain, public bool) {
	for ctx.Err() == nil {
		w := &watcher{
			Chain:       c,
			node:        newNode(c.Client, public),
			heads:       newHeads(c.Network, public),
			maxStep:     maxRange,
			leastBehind: math.MaxUint64,
		}
		w.logs = logReader{node: w.node, span: maxRange}
		err := w.cursor.load(c.Store, c.Network.ID)
		switch {
		case err != nil:
			c.Health.ReportFailing(c.Network, name, fmt.Errorf("read the cursor: %w", err))
		case len(c.Watched()) > 0:
			w.watch(ctx)
		default:
			w.goIdle()
		}
		clock.Sleep(ctx, min(c.Network.Poll, time.Second))
	}
}

// goIdle drops the cursor, so that an address added much later is not searched
// for in all the blocks since.
func (w *watcher) goIdle() {
	if len(w.cursor.Passed) > 0 {
		w.cursor.position = position{}
		w.reportProgress()
		w.saveOrLog()
	}
	w.Health.ReportOff(w.Network, name, "no wallet or Safe is watched on this chain")
}

// watch returns when ctx ends, or nothing is left to watch.
func (w *watcher) watch(ctx context.Context) {
	var listening sync.WaitGroup
	defer listening.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	listening.Go(func() { w.heads.listen(ctx) })
	defer w.saveOrLog()

	for len(w.Watched()) > 0 {
		started := time.Now()
		var behind uint64
		err := shield.Do(func() (err error) {
			behind, err = w.step(ctx)
			if err == nil && ctx.Err() == nil {
				w.noteFollowed()
				w.reportProgress()
			}
			// Short of the head, the cursor's balances may be those of a later block.
			if err == nil && behind == 0 {
				err = w.reportBalances(ctx)
			}
			return err
		})
		if ctx.Err() != nil {
			return
		}
		w.reportHealth(behind, err)
		if err != nil || behind == 0 {
			w.heads.await(ctx, started, w.cursor.tip().Number, err != nil)
		}
	}
}

// refreshWatched reads the addresses from the policy, and reports whether there are any.
func (w *watcher) refreshWatched() bool {
	w.watched = nil
	for _, party := range w.Watched() {
		w.watched = append(w.watched, party.Address)
	}
	return len(w.watched) > 0
}

// step takes the cursor over one range, and returns how far it is then behind.
func (w *watcher) step(ctx context.Context) (behind uint64, err error) {
	askedAt := time.Now()
	head, err := w.node.head(ctx)
	if err != nil {
		return 0, err
	}
	// The addresses are read after the head, or one that was added before the head was mined could be missed in it.
	if !w.refreshWatched() {
		return 0, nil
	}
	if len(w.cursor.Passed) == 0 {
		return 0, w.begin(ctx, head)
	}
	err = w.followReorg(ctx, head)
	if err == nil && w.cursor.tip().Number < uint64(head.Number) {
		err = w.advance(ctx, head)
	}
	if chain.IsRateLimit(err) {
		// The range is not shortened, because that would only take more requests.
		return 0, err
	}
	if err != nil {
		w.maxStep = max(w.maxStep/2, 1)
		if w.failingSince.IsZero() || time.Since(w.failingSince) < w.Network.BlindAfter {
			return 0, err
		}
		if err = w.skipLost(ctx, head, err); err != nil {
			return 0, err
		}
	}
	w.maxStep = min(w.maxStep*2, maxRange)
	if w.cursor.tip().Hash == head.Hash {
		w.cursor.caughtUpAt = askedAt
	}
	return uint64(head.Number) - w.cursor.tip().Number, w.cursor.saveIfDue()
}

// begin puts a new cursor at the head.
func (w *watcher) begin(ctx context.Context, head *chain.Header) (err error) {
	// The cursor would wait at a false height for good, so the node must also have the head by its number.
	if err := w.node.along(ctx, head, chain.HeaderCall(uint64(head.Number), new(chain.Header))); err != nil {
		return err
	}
	// A dev chain may have been started again since the last cursor was dropped.
	err = w.Store.Update(func(tx store.Tx) error { return tx.UndoMovements(w.Network.ID, uint64(head.Number)+1) })
	if err != nil {
		return err
	}
	// The head's parent is something to go back to, should the head be replaced.
	if head.Number > 0 {
		w.cursor.pass(blockRef{Number: uint64(head.Number) - 1, Hash: head.ParentHash, Time: uint64(head.Time)})
	}
	w.cursor.pass(refOf(head))
	w.cursor.Accounts, err = w.node.accounts(ctx, refOf(head), w.watched, nil)
	w.cursor.AccountsAt = head.Hash
	w.cursor.caughtUpAt = time.Now()
	w.noteFollowed()
	return cmp.Or(w.cursor.save(), err)
}

// reportHealth reports a step. A watcher that loses ground is failing, though every call succeeds.
func (w *watcher) reportHealth(behind uint64, err error) {
	if err != nil {
		if w.failingSince.IsZero() {
			w.failingSince = time.Now()
		}
		w.Health.ReportFailing(w.Network, name, err)
		return
	}
	w.failingSince = time.Time{}
	w.Health.SetBlocksBehind(w.Network, name, behind)
	switch {
	case behind == 0:
		w.leastBehind = math.MaxUint64
		w.Health.ReportWatching(w.Network, name, w.heads.String()+w.logs.caveat()+w.tracing.caveat())
	case behind < w.leastBehind:
		w.leastBehind = behind
		w.Health.ReportWatching(w.Network, name, fmt.Sprintf("catching up, %d blocks behind%s", behind, w.logs.caveat()))
	default:
		w.Health.ReportFailing(w.Network, name, fmt.Errorf("it is %d blocks behind and not catching up%s", behind, w.logs.caveat()))
	}
}

func (w *watcher) saveOrLog() {
	if err := w.cursor.save(); err != nil {
		w.Log.Error("the block cursor could not be stored", "chain", w.Network.Name, "err", err)
	}
}

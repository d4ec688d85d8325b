package lookout

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/store/ledger"
	"github.com/clearwatch/clearwatch/verdict"
)

const (
	// finalAfter is when a block is no longer expected to leave the chain.
	finalAfter = 20 * time.Minute
	// witnessInterval is the time between checks of a chain's witnesses that no request prompts.
	witnessInterval = 5 * time.Second
)

// CheckWitnesses implements sign.Lookout. It takes in every chain, since a budget in dollars does.
func (l *Lookout) CheckWitnesses(ctx context.Context, chainID uint64, head *chain.Header) {
	var running sync.WaitGroup
	for id := range l.Chains {
		witnesses := slices.DeleteFunc(l.witnessesOn(id), func(witness ledger.Witness) bool {
			return id == chainID && vouchesFor(head, witness.BlockRef)
		})
		if len(witnesses) > 0 {
			running.Go(func() { l.checkWitnesses(ctx, id, witnesses) })
		}
	}
	running.Wait()
}

func (l *Lookout) witnessesOn(chainID uint64) (witnesses []ledger.Witness) {
	err := l.Store.View(func(view store.View) error {
		book := view.Ledger(l.Clock.Now())
		witnesses = book.Witnesses(chainID)
		return book.Err()
	})
	if err != nil {
		l.Log.Error("the ledger could not be read", "err", err)
	}
	return witnesses
}

// checkWitnesses brings back what was ended on the word of a block that the node no longer shows on the chain.
// If the node has only failed, the next look ends it again.
func (l *Lookout) checkWitnesses(ctx context.Context, chainID uint64, witnesses []ledger.Witness) {
	if len(witnesses) == 0 {
		return
	}
	progress := l.progressOn(chainID)
	watched := verdict.BlockRef{Number: progress.Number, Hash: progress.Hash}
	var blocks []verdict.BlockRef
	for _, witness := range witnesses {
		blocks = append(blocks, witness.BlockRef)
	}
	if watched.Number >= witnesses[0].Number {
		blocks = append(blocks, watched)
	}
	now := l.Clock.Now()
	isOnChain := l.findOnChain(ctx, chainID, blocks)
	if errors.Is(ctx.Err(), context.Canceled) {
		// The guard is stopping, which says nothing of the chain.
		return
	}
	isConfirmed := func(witness ledger.Witness) bool {
		wasRead := isOnChain[watched] && watched.Number >= witness.Number
		return wasRead || now.Sub(witness.At) > finalAfter
	}
	isSettled := func(witness ledger.Witness) bool { return !isOnChain[witness.BlockRef] || isConfirmed(witness) }
	if !slices.ContainsFunc(witnesses, isSettled) {
		return
	}
	err := l.Store.UpdateLedger(l.Clock.Now(), func(book *ledger.Ledger) error {
		for _, witness := range slices.Backward(witnesses) {
			if !isOnChain[witness.BlockRef] {
				book.Disown(chainID, witness.BlockRef)
			} else if isConfirmed(witness) {
				book.Confirm(chainID, witness.BlockRef)
			}
		}
		return nil
	})
	if err != nil {
		l.Log.Error("the ledger could not be written", "err", err)
	}
}

// findOnChain returns those of some blocks that the node has on its chain. A header that it does not give matches no block.
func (l *Lookout) findOnChain(ctx context.Context, chainID uint64, blocks []verdict.BlockRef) map[verdict.BlockRef]bool {
	if len(blocks) == 0 {
		return nil
	}
	headers := map[uint64]*chain.Header{}
	var calls []*chain.Call
	for _, block := range blocks {
		if headers[block.Number] == nil {
			headers[block.Number] = new(chain.Header)
			calls = append(calls, chain.HeaderCall(block.Number, headers[block.Number]))
		}
	}
	l.logNodeError(l.Chains[chainID].Try(ctx, calls...))
	isOnChain := map[verdict.BlockRef]bool{}
	for _, block := range blocks {
		isOnChain[block] = headers[block.Number].Hash == block.Hash
	}
	return isOnChain
}

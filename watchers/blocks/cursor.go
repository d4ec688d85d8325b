package blocks

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/store"
)

const (
	maxPassed = 128
	// saveEvery is how often the cursor is stored while nothing is found.
	saveEvery = 10 * time.Second
)

// blockRef names a block.
type blockRef struct {
	Number uint64      `json:"number"`
	Hash   common.Hash `json:"hash"`
	Time   uint64      `json:"time,omitempty"` // the time of the block, or of its child
}

func refOf(h *chain.Header) blockRef {
	return blockRef{Number: uint64(h.Number), Hash: h.Hash, Time: uint64(h.Time)}
}

// position is what is stored of a cursor.
type position struct {
	// Passed has some of the blocks that the cursor has passed, oldest first. The last is the tip.
	Passed []blockRef `json:"passed"`
	// Offered is a block past the tip that the sink may have taken.
	Offered *blockRef `json:"offered,omitempty"`
	// Accounts are kept so that a quiet wallet needs no old state after downtime.
	Accounts   accounts    `json:"accounts,omitempty"`
	AccountsAt common.Hash `json:"accountsAt"`
	// Pruned is the tip from which the node has had no state, until it has again.
	Pruned *blockRef `json:"pruned,omitempty"`
	// Since has the block after which each of the operator's accounts has been followed with no gap.
	Since map[common.Address]uint64 `json:"since,omitempty"`
	// CoinSeenSince is the block after which traces or logs have shown all coin that left those accounts.
	CoinSeenSince *uint64 `json:"coinSeenSince,omitempty"`
}

type cursor struct {
	position
	store   *store.Store
	chainID uint64
	key     string
	savedAt time.Time
	// caughtUpAt is when the tip was last the head. A chain that makes no blocks is still being watched.
	caughtUpAt time.Time
}

func (c *cursor) load(s *store.Store, chainID uint64) error {
	c.store = s
	c.chainID = chainID
	c.key = fmt.Sprint("blocks ", chainID)
	return s.Cursor(c.key, &c.position)
}

func (c *cursor) save() error {
	err := c.store.Update(func(tx store.Tx) error { return errors.Join(tx.SetCursor(c.key, c.position), c.noteWatched(tx)) })
	if err != nil {
		return fmt.Errorf("store the cursor: %w", err)
	}
	c.savedAt = time.Now()
	return nil
}

// noteWatched records up to when each of the operator's accounts has been followed.
func (c *cursor) noteWatched(tx store.Tx) error {
	span := store.Span{From: time.Unix(int64(c.tip().Time), 0).UTC()}
	span.To = span.From
	if c.caughtUpAt.After(span.To) {
		span.To = c.caughtUpAt.UTC().Truncate(time.Second)
	}
	// The store adds many keys fastest in their order.
	for _, address := range slices.SortedFunc(maps.Keys(c.Since), common.Address.Cmp) {
		span.Since = c.Since[address]
		if err := tx.NoteWatched(c.chainID, address, span); err != nil {
			return err
		}
	}
	return nil
}

func (c *cursor) saveIfDue() error {
	if time.Since(c.savedAt) < saveEvery {
		return nil
	}
	return c.save()
}

func (c *cursor) tip() blockRef {
	if len(c.Passed) == 0 {
		return blockRef{}
	}
	return c.Passed[len(c.Passed)-1]
}

// isPruned reports whether the node has been found to lack the state at the tip.
func (c *cursor) isPruned() bool {
	return c.Pruned != nil
}

// pass moves the tip. Old blocks are thinned out and not dropped, so that a
// reorganisation of any depth finds one below it.
func (c *cursor) pass(block blockRef) {
	if c.Offered != nil && c.Offered.Number <= block.Number {
		c.Offered = nil
	}
	if c.tip().Hash != block.Hash {
		c.Passed = append(c.Passed, block)
	}
	if len(c.Passed) > maxPassed {
		for i := 1; i <= maxPassed/4; i++ {
			c.Passed = slices.Delete(c.Passed, i, i+1)
		}
	}
}

// restartAt puts the tip at a block that does not follow from it.
func (c *cursor) restartAt(block blockRef) error {
	earlier := slices.DeleteFunc(c.Passed, func(old blockRef) bool { return old.Number >= block.Number })
	c.position = position{Passed: earlier, Since: c.Since}
	c.pass(block)
	return c.save()
}

// markDirty makes the next saveIfDue save.
func (c *cursor) markDirty() { c.savedAt = time.Time{} }

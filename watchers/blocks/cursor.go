package blocks

import (
	"fmt"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/store"
)

const (
	maxMarks  = 128
	saveEvery = 10 * time.Second // while nothing is found
)

// mark names a block.
type mark struct {
	Number uint64      `json:"number"`
	Hash   common.Hash `json:"hash"`
	Time   uint64      `json:"time,omitempty"` // of the block, or of its child
}

func markOf(h *chain.Header) mark { return mark{uint64(h.Number), h.Hash, uint64(h.Time)} }

// position is what is stored of a cursor.
type position struct {
	Passed []mark `json:"passed"` // oldest first; the last is the tip
	// Offered is a block past the tip that the sink may have taken.
	Offered *mark `json:"offered,omitempty"`
	// Accounts are kept so that a quiet wallet needs no old state after downtime.
	Accounts   accounts    `json:"accounts,omitempty"`
	AccountsAt common.Hash `json:"accountsAt"`
	// Pruned is the tip from which the node has had no state, until it has again.
	Pruned *mark `json:"pruned,omitempty"`
	// Since has the block after which each of the operator's accounts has been followed with no gap.
	Since map[common.Address]uint64 `json:"since,omitempty"`
	// CoinSeenSince is the block after which traces or logs have shown all coin that left those accounts.
	CoinSeenSince *uint64 `json:"coinSeenSince,omitempty"`
}

type cursor struct {
	position
	store   *store.Store
	key     string
	savedAt time.Time
}

func (c *cursor) load(s *store.Store, chainID uint64) error {
	c.store, c.key = s, fmt.Sprint("blocks ", chainID)
	return s.Cursor(c.key, &c.position)
}

func (c *cursor) save() error {
	if err := c.store.SetCursor(c.key, c.position); err != nil {
		return fmt.Errorf("store the cursor: %w", err)
	}
	c.savedAt = time.Now()
	return nil
}

func (c *cursor) saveIfDue() error {
	if time.Since(c.savedAt) < saveEvery {
		return nil
	}
	return c.save()
}

func (c *cursor) tip() mark {
	if len(c.Passed) == 0 {
		return mark{}
	}
	return c.Passed[len(c.Passed)-1]
}

// pass moves the tip. Old marks are thinned out and not dropped, so that a
// reorganisation of any depth finds one below it.
func (c *cursor) pass(m mark) {
	if c.Offered != nil && c.Offered.Number <= m.Number {
		c.Offered = nil
	}
	if c.tip().Hash != m.Hash {
		c.Passed = append(c.Passed, m)
	}
	if len(c.Passed) > maxMarks {
		for i := 1; i <= maxMarks/4; i++ {
			c.Passed = slices.Delete(c.Passed, i, i+1)
		}
	}
}

// restartAt puts the tip at a block that does not follow from it.
func (c *cursor) restartAt(m mark) error {
	c.position = position{Passed: slices.DeleteFunc(c.Passed, func(old mark) bool { return old.Number >= m.Number }), Since: c.Since}
	c.pass(m)
	return c.save()
}

// changed makes the next saveIfDue save.
func (c *cursor) changed() { c.savedAt = time.Time{} }

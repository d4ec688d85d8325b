package kaisign

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/clearwatch/clearwatch/internal/chain"
)

// defaultFromBlock is where the default registry's tree of addresses begins.
const defaultFromBlock = 12081538

var rootUpdated = crypto.Keccak256Hash([]byte("SmtRootUpdated(bytes32,bytes32,bytes32,bytes32)"))

// change is an SmtRootUpdated event: one slot of the tree got another leaf.
type change struct {
	block            uint64
	root, slot       common.Hash
	oldLeaf, newLeaf common.Hash
}

func parseChanges(logs []chain.MinedLog, filter chain.LogFilter) (changes []change, err error) {
	for _, log := range logs {
		if !filter.Matches(log.Log) || len(log.Topics) != 3 || len(log.Data) != 64 {
			return nil, errors.New("one of its SmtRootUpdated events is malformed")
		}
		changes = append(changes, change{
			block:   uint64(log.BlockNumber),
			root:    log.Topics[1],
			slot:    log.Topics[2],
			oldLeaf: common.Hash(log.Data[:32]),
			newLeaf: common.Hash(log.Data[32:]),
		})
	}
	return changes, nil
}

// ErrHistoryUnread means that a revocation may be missing from the entries that come with it.
var ErrHistoryUnread = errors.New("its revocations could not all be read")

// history is the changes to the tree, where no seed lets the whole of it be checked.
// They are believed only about revocations. One reading serves all targets.
type history struct {
	// lock guards the rest. It is a channel so that waiting for it can be cancelled.
	lock chan struct{}

	changes  []change    // oldest first
	next     uint64      // the first block not yet read
	lastHead common.Hash // the hash of the block before next, if that was a head
	span     uint64      // blocks in one request for events
}

func newHistory() *history {
	return &history{lock: make(chan struct{}, 1), span: widestSpan}
}

// changesTo returns a slot's changes up to the state's block. With an error it returns those that it has.
func (r *Registry) changesTo(ctx context.Context, state *chain.State, slot common.Hash) ([]change, error) {
	history := r.history
	select {
	case history.lock <- struct{}{}:
		defer func() { <-history.lock }()
	case <-ctx.Done():
		return nil, fmt.Errorf("%w: %w", ErrHistoryUnread, ctx.Err())
	}
	err := r.readHistory(ctx, state)
	var changes []change
	for _, c := range history.changes {
		if c.slot == slot && c.block <= uint64(state.Head.Number) {
			changes = append(changes, c)
		}
	}
	return changes, err
}

// readHistory reads the events up to the state's block. What it has read stays if it fails.
func (r *Registry) readHistory(ctx context.Context, state *chain.State) error {
	history := r.history
	head := uint64(state.Head.Number)
	if history.lastHead == state.Head.Hash {
		return nil
	}
	first := history.next
	if history.lastHead != state.Head.ParentHash {
		// The newest blocks are read again, in case they were replaced.
		first = blocksBefore(min(history.next, head), reorgDepth)
	}
	first = max(first, r.firstBlock(state.Head))
	filter := chain.LogFilter{Addresses: []common.Address{r.address}, Topics: [][]common.Hash{{rootUpdated}}}
	for first <= head {
		logs, next, err := state.LogsFrom(ctx, filter, first, &history.span)
		if err != nil {
			return fmt.Errorf("%w, from block %d on: %w", ErrHistoryUnread, first, err)
		}
		found, err := parseChanges(logs, filter)
		if err != nil {
			return err
		}
		history.replace(first, next, found)
		history.next = next
		history.lastHead = common.Hash{}
		first = next
	}
	history.lastHead = state.Head.Hash
	return nil
}

// replace puts found in place of the changes from block first until block next.
func (h *history) replace(first, next uint64, found []change) {
	h.changes = slices.DeleteFunc(h.changes, func(c change) bool { return first <= c.block && c.block < next })
	h.changes = append(h.changes, found...)
	slices.SortStableFunc(h.changes, func(a, b change) int { return cmp.Compare(a.block, b.block) })
}

// firstBlock is where to look for events from, when no seed says.
func (r *Registry) firstBlock(head *chain.Header) uint64 {
	if r.address == DefaultAddress && head.Number >= defaultFromBlock {
		return defaultFromBlock
	}
	return 0
}

func blocksBefore(block, count uint64) uint64 { return block - min(block, count) }

// withRevocations adds an entry for each leaf that was taken out of the tree, and not put back.
func withRevocations(entries []Entry, t Target, changes []change) []Entry {
	for i, removal := range changes {
		putBack := slices.ContainsFunc(changes[i:], func(later change) bool { return later.newLeaf == removal.oldLeaf })
		hasEntry := slices.ContainsFunc(entries, func(e Entry) bool { return e.Leaf == removal.oldLeaf && e.State != Pending })
		if removal.newLeaf == (common.Hash{}) && !putBack && !hasEntry {
			entries = append(entries, Entry{Target: C.narrow(t), Generation: C, State: Revoked, Leaf: removal.oldLeaf})
		}
	}
	return entries
}

package kaisign

import (
	"context"
	"errors"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/clearwatch/clearwatch/chain"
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
		changes = append(changes, change{uint64(log.BlockNumber), log.Topics[1], log.Topics[2], common.Hash(log.Data[:32]), common.Hash(log.Data[32:])})
	}
	return changes, nil
}

// history is the changes to one slot, up to and with a block.
type history struct {
	through *chain.Header
	changes []change
}

// history reads the changes to a slot where no seed lets the whole tree be
// checked. They are believed only about revocations. If the node refuses to
// look so far back, the history begins at this block.
func (r *Registry) history(ctx context.Context, state *chain.State, slot common.Hash) ([]change, error) {
	head := state.Head
	past, ok := r.histories.Get(slot)
	if ok && past.through.Hash == head.Hash {
		return past.changes, nil
	}
	first := r.firstBlock(head)
	if ok { // the newest blocks are read again, in case they were replaced
		first = max(first, blocksBefore(uint64(min(past.through.Number, head.Number)), reorgDepth))
	}
	filter := chain.LogFilter{Addresses: []common.Address{r.address}, Topics: [][]common.Hash{{rootUpdated}, nil, {slot}}}
	var logs []chain.MinedLog
	switch err := state.Along(ctx, head, filter.Call(first, head, &logs)); {
	case chain.Refused(err) || errors.Is(err, chain.ErrUnsupported):
		first, logs = uint64(head.Number)+1, nil
	case err != nil:
		return nil, err
	}
	recent, err := parseChanges(logs, filter)
	if err != nil {
		return nil, err
	}
	changes := append(slices.DeleteFunc(slices.Clone(past.changes), func(c change) bool { return c.block >= first }), recent...)
	r.histories.Add(slot, history{head, changes})
	return changes, nil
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
	for i, c := range changes {
		putBack := slices.ContainsFunc(changes[i:], func(later change) bool { return later.newLeaf == c.oldLeaf })
		told := slices.ContainsFunc(entries, func(e Entry) bool { return e.Leaf == c.oldLeaf && e.State != Pending })
		if c.newLeaf == (common.Hash{}) && !putBack && !told {
			entries = append(entries, Entry{Target: C.narrow(t), Generation: C, State: Revoked, Leaf: c.oldLeaf})
		}
	}
	return entries
}

package kaisign

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
)

const (
	// reorgDepth is the number of blocks after which Ethereum's are final.
	reorgDepth = 64
	// widestSpan is the most blocks in one request for events. The span shrinks while the node refuses it.
	widestSpan = 50_000
	// restartPause keeps a seed that is out of date from costing a whole replay at every lookup.
	restartPause = 10 * time.Minute
)

var errDiverged = errors.New("the seed and the events since do not lead to its root: " +
	"get a newer seed, or use a node that serves all events")

// replay follows the registry's tree from a seed. It goes up to the very block
// that is asked about, so a revocation counts at once. Neither events nor
// reorganisations need trust, since the tree must have that block's root.
type replay struct {
	seed *Seed

	// lock guards the rest. It is a channel so that waiting for it can be cancelled.
	lock      chan struct{}
	versions  []version
	next      uint64 // the first block not yet read
	span      uint64
	restarted time.Time
}

// version is the tree after a change.
type version struct {
	change
	tree *tree
}

func newReplay(seed *Seed) *replay {
	return &replay{seed: seed, lock: make(chan struct{}, 1), next: seed.fromBlock, span: widestSpan}
}

// withTree checks the entries that have records against the tree, and adds those that have none.
func (r *Registry) withTree(ctx context.Context, state *chain.State, target Target, entries []Entry) ([]Entry, error) {
	current, changes, err := r.replay.read(ctx, state, r, C.slot(target))
	if err != nil {
		return nil, err
	}
	leaf := current.get(C.slot(target))
	i := slices.IndexFunc(entries, func(e Entry) bool { return e.State == Approved })
	switch {
	case i >= 0 && entries[i].Leaf != leaf:
		return nil, fmt.Errorf("its tree does not hold record %s", entries[i].UID)
	case i >= 0:
		entries[i].OnChainLeaf = leaf
	case leaf != common.Hash{}:
		entries = append(entries, Entry{
			Target:      C.narrow(target),
			Generation:  C,
			State:       Approved,
			Seeded:      len(changes) == 0,
			Leaf:        leaf,
			OnChainLeaf: leaf,
		})
	}
	entries = withRevocations(entries, target, changes)
	for i, e := range entries {
		if hash, ok := r.replay.seed.hashes[e.Leaf]; ok {
			entries[i].MetadataHash = hash
		}
	}
	return entries, nil
}

// read returns the tree at the state's block, and a slot's changes until then.
func (p *replay) read(ctx context.Context, state *chain.State, registry *Registry, slot common.Hash) (_ *tree, changes []change, _ error) {
	if p.seed.registry != registry.address || p.seed.chainID != state.Network.ID {
		return nil, nil, fmt.Errorf("the seed is for %s on chain %d, which is not the registry of metadata.kaisign",
			p.seed.registry, p.seed.chainID)
	}
	root, err := registry.root(ctx, state)
	if err != nil {
		return nil, nil, err
	}
	select {
	case p.lock <- struct{}{}:
		defer func() { <-p.lock }()
	case <-ctx.Done():
		return nil, nil, fmt.Errorf("its events are still being read: %w", ctx.Err())
	}
	head := uint64(state.Head.Number)
	if err := p.catchUp(ctx, state, root); err != nil {
		return nil, nil, err
	}
	for _, v := range p.versions {
		if v.slot == slot && v.block <= head {
			changes = append(changes, v.change)
		}
	}
	return p.treeAt(head), changes, nil
}

func (r *Registry) root(ctx context.Context, state *chain.State) (common.Hash, error) {
	answers, err := state.Ask(ctx, r.rootQuery())
	if err != nil {
		return common.Hash{}, err
	}
	if len(answers[r.rootQuery()]) != 32 {
		return common.Hash{}, errors.New("it does not give its root")
	}
	return word(answers[r.rootQuery()], 0), nil
}

// catchUp brings the tree to the state's block, where it must have that root. If it
// does not, the newest blocks may have been replaced, so they are read again. The
// last resort is to start again from the seed.
func (p *replay) catchUp(ctx context.Context, state *chain.State, root common.Hash) error {
	err := p.readEvents(ctx, state, root)
	if errors.Is(err, errDiverged) {
		p.rewind(blocksBefore(min(p.next, uint64(state.Head.Number)), reorgDepth))
		err = p.readEvents(ctx, state, root)
	}
	if errors.Is(err, errDiverged) && time.Since(p.restarted) > restartPause {
		p.restarted = time.Now()
		p.rewind(0)
		err = p.readEvents(ctx, state, root)
	}
	return err
}

func (p *replay) treeAt(block uint64) *tree {
	for _, v := range slices.Backward(p.versions) {
		if v.block <= block {
			return v.tree
		}
	}
	return p.seed.tree
}

// rewind forgets a block and those after it.
func (p *replay) rewind(block uint64) {
	p.next = max(block, p.seed.fromBlock)
	p.versions = slices.DeleteFunc(p.versions, func(v version) bool { return v.block >= p.next })
}

// readEvents reads the events up to the state's block. What it has read stays if it fails.
func (p *replay) readEvents(ctx context.Context, state *chain.State, root common.Hash) error {
	head := uint64(state.Head.Number)
	filter := chain.LogFilter{Addresses: []common.Address{p.seed.registry}, Topics: [][]common.Hash{{rootUpdated}}}
	for p.next <= head {
		logs, next, err := state.LogsFrom(ctx, filter, p.next, &p.span)
		if err != nil {
			return fmt.Errorf("its events are read up to block %d of %d: %w", blocksBefore(p.next, 1), head, err)
		}
		changes, err := parseChanges(logs, filter)
		if err != nil {
			return err
		}
		if err := p.apply(changes); err != nil {
			return err
		}
		p.next = next
	}
	if p.treeAt(head).root() != root {
		return errDiverged
	}
	return nil
}

// apply takes all of the changes, or none.
func (p *replay) apply(changes []change) error {
	versions := p.versions
	current := p.treeAt(p.next)
	for _, c := range changes {
		if current.get(c.slot) != c.oldLeaf {
			return errDiverged
		}
		current = current.with(c.slot, c.newLeaf)
		if current.root() != c.root {
			return errDiverged
		}
		versions = append(versions, version{change: c, tree: current})
	}
	p.versions = versions
	return nil
}

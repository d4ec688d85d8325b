package kaisign

import (
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"
)

const treeDepth = 256

// tree is a sparse Merkle tree, of which nil is the empty one. It never
// changes, so keeping an old version costs only the nodes that differ.
type tree struct {
	hash common.Hash
	// children are both nil where the subtree holds one slot. Only then are slot and leaf set.
	children [2]*tree
	slot     common.Hash
	leaf     common.Hash
}

func (t *tree) root() common.Hash {
	if t == nil {
		return common.Hash{}
	}
	return t.hash
}

func (t *tree) isSingle() bool { return t.children == [2]*tree{} }

// side says which child, at a depth below the root, leads to a slot.
func side(slot common.Hash, depth int) byte { return slot[depth/8] >> (7 - depth%8) & 1 }

func parent(left, right common.Hash) common.Hash {
	if left == (common.Hash{}) && right == (common.Hash{}) {
		return common.Hash{}
	}
	return crypto.Keccak256Hash(left[:], right[:])
}

func (t *tree) get(slot common.Hash) common.Hash {
	for depth := 0; t != nil && !t.isSingle(); depth++ {
		t = t.children[side(slot, depth)]
	}
	if t == nil || t.slot != slot {
		return common.Hash{}
	}
	return t.leaf
}

// siblings returns the proof of a slot, root side first.
func (t *tree) siblings(slot common.Hash) []common.Hash {
	siblings := make([]common.Hash, treeDepth)
	// Writing the slot's own leaf back gives it a subtree of its own, even if it is empty.
	t = t.with(slot, t.get(slot))
	for depth := 0; !t.isSingle(); depth++ {
		towards := side(slot, depth)
		siblings[depth] = t.children[1-towards].root()
		t = t.children[towards]
	}
	return siblings
}

// with returns the tree with a leaf in a slot. A zero leaf empties the slot.
func (t *tree) with(slot, leaf common.Hash) *tree { return t.withAt(0, slot, leaf) }

func (t *tree) withAt(depth int, slot, leaf common.Hash) *tree {
	if t == nil || t.isSingle() && t.slot == slot {
		return singleAt(depth, slot, leaf)
	}
	children := t.children
	if t.isSingle() {
		children[side(t.slot, depth)] = singleAt(depth+1, t.slot, t.leaf)
	}
	next := &children[side(slot, depth)]
	*next = (*next).withAt(depth+1, slot, leaf)
	return &tree{hash: parent(children[0].root(), children[1].root()), children: children}
}

func singleAt(depth int, slot, leaf common.Hash) *tree {
	hash := leaf
	for below := treeDepth - 1; below >= depth; below-- {
		var pair [2]common.Hash
		pair[side(slot, below)] = hash
		hash = parent(pair[0], pair[1])
	}
	return &tree{hash: hash, slot: slot, leaf: leaf}
}

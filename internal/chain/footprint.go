package chain

import (
	"slices"
	"sync"

	"github.com/ethereum/go-ethereum/common"
)

const (
	// rememberedKinds is the number of kinds of request whose footprint a client keeps.
	rememberedKinds = 256
	// maxFootprint bounds the accounts, the slots and the queries in a footprint. The oldest are forgotten.
	maxFootprint = 128
	// maxFootprintNonces is lower, since each nonce costs a call.
	maxFootprintNonces = 2
	// maxFootprintQuery bounds the calldata of a query. One that is longer is hardly ever asked again.
	maxFootprintQuery = 4 + 4*wordSize
)

// footprint is what requests of one kind had to go back to the node for. The next one fetches it at the start.
type footprint struct {
	mu    sync.Mutex
	reads Reads
}

// For returns the state as requests of one kind use it. What they have to fetch is added to that kind's footprint.
func (s *State) For(kind common.Hash) *State {
	noting := *s
	noting.footprint, _ = s.footprints.Get(kind)
	if noting.footprint == nil {
		noting.footprint = new(footprint)
		s.footprints.Add(kind, noting.footprint)
	}
	return &noting
}

// Footprint returns what earlier requests of a kind had to fetch.
func (c *Client) Footprint(kind common.Hash) Reads {
	earlier, isKnown := c.footprints.Get(kind)
	if !isKnown {
		return Reads{}
	}
	earlier.mu.Lock()
	defer earlier.mu.Unlock()
	return earlier.reads
}

// add replaces the slices, and so leaves alone those that Footprint has returned.
func (f *footprint) add(fetched Reads) {
	isUnusual := func(query Query) bool { return !query.isOrdinary() || len(query.data) > maxFootprintQuery }
	queries := slices.DeleteFunc(slices.Clone(fetched.Queries), isUnusual)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.reads = Reads{
		Accounts: newest(f.reads.Accounts, fetched.Accounts, maxFootprint),
		Nonces:   newest(f.reads.Nonces, fetched.Nonces, maxFootprintNonces),
		Slots:    newest(f.reads.Slots, fetched.Slots, maxFootprint),
		Queries:  newest(f.reads.Queries, queries, maxFootprint),
	}
}

// newest joins two lists without repeats, and returns no more than the last limit items.
func newest[T comparable](older, newer []T, limit int) []T {
	newer = newer[max(0, len(newer)-limit):]
	isRepeated := func(item T) bool { return slices.Contains(newer, item) }
	all := append(slices.DeleteFunc(slices.Clone(older), isRepeated), newer...)
	return all[max(0, len(all)-limit):]
}

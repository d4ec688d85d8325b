package chain

import (
	"maps"
	"slices"
	"sync"

	"github.com/ethereum/go-ethereum/common"
)

const (
	// rememberedKinds is the number of kinds of request whose footprint a client keeps.
	rememberedKinds = 256
	// maxFootprint bounds the accounts, the slots and the queries that are noted on one block.
	maxFootprint = 200
	// maxFootprintNonces is lower, since each nonce costs a call.
	maxFootprintNonces = 2
	// maxFootprintQuery bounds the calldata of a query. One that is longer is hardly ever asked again.
	maxFootprintQuery = 4 + 4*wordSize
)

// footprint is what requests of one kind have read on the last two blocks on which there were any.
type footprint struct {
	mu             sync.Mutex
	latest, before readSet
}

// readSet holds each read once.
type readSet struct {
	accounts, nonces map[common.Address]bool
	slots            map[Slot]bool
	queries          map[Query]bool
}

func newReadSet() readSet {
	return readSet{
		accounts: map[common.Address]bool{},
		nonces:   map[common.Address]bool{},
		slots:    map[Slot]bool{},
		queries:  map[Query]bool{},
	}
}

// union returns what is in either set, each once.
func (s readSet) union(other readSet) Reads {
	return Reads{
		Accounts: keysInEither(s.accounts, other.accounts),
		Nonces:   keysInEither(s.nonces, other.nonces),
		Slots:    keysInEither(s.slots, other.slots),
		Queries:  keysInEither(s.queries, other.queries),
	}
}

func keysInEither[K comparable](first, second map[K]bool) []K {
	keys := make([]K, 0, max(len(first), len(second)))
	keys = slices.AppendSeq(keys, maps.Keys(first))
	for key := range second {
		if !first[key] {
			keys = append(keys, key)
		}
	}
	return keys
}

// For returns the state as requests of one kind use it. What they read is added to that kind's footprint.
func (s *State) For(kind common.Hash) *State {
	noting := *s
	noting.footprint, _ = s.footprints.Get(kind)
	if noting.footprint == nil {
		noting.footprint = &footprint{latest: newReadSet()}
		s.footprints.Add(kind, noting.footprint)
	}
	return &noting
}

// TakeFootprint returns what earlier requests of the state's kind have read, and starts on a new block.
// So whatever is not read again is forgotten after the next.
func (s *State) TakeFootprint() Reads {
	f := s.footprint
	if f == nil {
		return Reads{}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	reads := f.latest.union(f.before)
	f.before = f.latest
	f.latest = newReadSet()
	return reads
}

// note does nothing on a nil footprint.
func (f *footprint) note(reads Reads) {
	if f == nil {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	addUpTo(f.latest.accounts, maxFootprint, reads.Accounts...)
	addUpTo(f.latest.nonces, maxFootprintNonces, reads.Nonces...)
	addUpTo(f.latest.slots, maxFootprint, reads.Slots...)
	for _, query := range reads.Queries {
		if query.isOrdinary() && len(query.data) <= maxFootprintQuery {
			addUpTo(f.latest.queries, maxFootprint, query)
		}
	}
}

func addUpTo[K comparable](set map[K]bool, limit int, keys ...K) {
	for _, key := range keys {
		if len(set) < limit {
			set[key] = true
		}
	}
}

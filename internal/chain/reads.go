package chain

import (
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"
)

// Account is an address's balance and code. Callers must not change it. The nonce is read apart, since it takes a call of its own.
type Account struct {
	Balance  *big.Int
	Code     []byte
	CodeHash common.Hash
	// IsEmpty is set if it has no coin and no code, and has sent nothing.
	IsEmpty bool
}

// Slot is one word of a contract's storage.
type Slot struct {
	Address common.Address
	Key     common.Hash
}

// Reads is a set of things to read in one round trip.
type Reads struct {
	Accounts []common.Address
	Nonces   []common.Address
	Slots    []Slot
	Queries  []Query
}

// And returns both sets as one.
func (r Reads) And(more Reads) Reads {
	return Reads{
		Accounts: slices.Concat(r.Accounts, more.Accounts),
		Nonces:   slices.Concat(r.Nonces, more.Nonces),
		Slots:    slices.Concat(r.Slots, more.Slots),
		Queries:  slices.Concat(r.Queries, more.Queries),
	}
}

// Len counts the reads.
func (r Reads) Len() int { return len(r.Accounts) + len(r.Nonces) + len(r.Slots) + len(r.Queries) }

// Values holds what was read.
type Values struct {
	Accounts map[common.Address]Account
	Nonces   map[common.Address]uint64
	Slots    map[Slot]common.Hash
	Answers  map[Query]Answer
}

func newValues(reads Reads) Values {
	return Values{
		Accounts: make(map[common.Address]Account, len(reads.Accounts)),
		Nonces:   make(map[common.Address]uint64, len(reads.Nonces)),
		Slots:    make(map[Slot]common.Hash, len(reads.Slots)),
		Answers:  make(map[Query]Answer, len(reads.Queries)),
	}
}

// lacks returns those of the reads that have no value yet, each once.
func (v Values) lacks(reads Reads) Reads {
	return Reads{
		Accounts: keysNotIn(v.Accounts, reads.Accounts),
		Nonces:   keysNotIn(v.Nonces, reads.Nonces),
		Slots:    keysNotIn(v.Slots, reads.Slots),
		Queries:  keysNotIn(v.Answers, reads.Queries),
	}
}

func keysNotIn[K comparable, V any](values map[K]V, keys []K) []K {
	var missing []K
	listed := map[K]bool{}
	for i, key := range keys {
		if _, hasValue := values[key]; !hasValue && !listed[key] {
			listed[key] = true
			missing = slices.Grow(missing, len(keys)-i)
			missing = append(missing, key)
		}
	}
	return missing
}

package chain

import (
	"math/big"
	"slices"
	"sync/atomic"

	"github.com/ethereum/go-ethereum/common"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/clearwatch/clearwatch/verdict"
)

func newCache[K comparable, V any](size int) *lru.Cache[K, V] {
	cache, err := lru.New[K, V](size)
	if err != nil {
		// Only a size below one fails.
		panic(err)
	}
	return cache
}

// blockCache holds what has been read at one block.
type blockCache struct {
	accounts *lru.Cache[common.Address, Account]
	nonces   *lru.Cache[common.Address, uint64]
	slots    *lru.Cache[Slot, common.Hash]
	answers  *lru.Cache[Query, Answer]
	// estimates are filed under the hash of what was asked.
	estimates *lru.Cache[common.Hash, GasEstimate]
	// tokens and identities spare each request the work of reading them out of the answers.
	tokens     *lru.Cache[verdict.Asset, TokenInfo]
	identities *lru.Cache[common.Address, verdict.Account]
	// blockHashes has those of earlier blocks, by number.
	blockHashes *lru.Cache[uint64, common.Hash]
	tip         atomic.Pointer[big.Int]
	// onceDone has a channel for each piece of work that Once has begun. It is closed when that work ends.
	onceDone *lru.Cache[common.Hash, chan struct{}]
}

func newBlockCache() *blockCache {
	return &blockCache{
		accounts:    newCache[common.Address, Account](1 << 10),
		nonces:      newCache[common.Address, uint64](1 << 10),
		slots:       newCache[Slot, common.Hash](1 << 14),
		answers:     newCache[Query, Answer](1 << 12),
		estimates:   newCache[common.Hash, GasEstimate](1 << 8),
		tokens:      newCache[verdict.Asset, TokenInfo](1 << 10),
		identities:  newCache[common.Address, verdict.Account](1 << 10),
		blockHashes: newCache[uint64, common.Hash](1 << 8),
		onceDone:    newCache[common.Hash, chan struct{}](1 << 10),
	}
}

// get returns the values of those reads that are cached.
func (c *blockCache) get(reads Reads) Values {
	values := newValues(reads)
	copyFromCache(values.Accounts, c.accounts, reads.Accounts)
	copyFromCache(values.Nonces, c.nonces, reads.Nonces)
	copyFromCache(values.Slots, c.slots, reads.Slots)
	copyFromCache(values.Answers, c.answers, reads.Queries)
	return values
}

// lacks returns those of the reads that are not cached. It may name one twice.
func (c *blockCache) lacks(reads Reads) Reads {
	return Reads{
		Accounts: keysNotCached(c.accounts, reads.Accounts),
		Nonces:   keysNotCached(c.nonces, reads.Nonces),
		Slots:    keysNotCached(c.slots, reads.Slots),
		Queries:  keysNotCached(c.answers, reads.Queries),
	}
}

func keysNotCached[K comparable, V any](cache *lru.Cache[K, V], keys []K) []K {
	var missing []K
	for i, key := range keys {
		if !cache.Contains(key) {
			// On a new block the rest are missing too, so room is made for them at once.
			missing = slices.Grow(missing, len(keys)-i)
			missing = append(missing, key)
		}
	}
	return missing
}

// add caches those of the reads that have a value.
func (c *blockCache) add(reads Reads, values Values) {
	copyToCache(c.accounts, values.Accounts, reads.Accounts)
	copyToCache(c.nonces, values.Nonces, reads.Nonces)
	copyToCache(c.nonces, values.Nonces, reads.Accounts)
	copyToCache(c.slots, values.Slots, reads.Slots)
	copyToCache(c.answers, values.Answers, reads.Queries)
}

func copyFromCache[K comparable, V any](values map[K]V, cache *lru.Cache[K, V], keys []K) {
	for _, key := range keys {
		if value, isCached := cache.Get(key); isCached {
			values[key] = value
		}
	}
}

func copyToCache[K comparable, V any](cache *lru.Cache[K, V], values map[K]V, keys []K) {
	for _, key := range keys {
		if value, hasValue := values[key]; hasValue {
			cache.Add(key, value)
		}
	}
}

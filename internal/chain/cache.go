package chain

import (
	lru "github.com/hashicorp/golang-lru/v2"
)

func newCache[K comparable, V any](size int) *lru.Cache[K, V] {
	cache, err := lru.New[K, V](size)
	if err != nil {
		// Only a size below one fails.
		panic(err)
	}
	return cache
}

// fetcher returns the calls that fetch a key, and a function that gives its value once they are answered.
type fetcher[K comparable, V any] func(key K) (calls []*Call, value func() V)

// cachedRead is a read of some keys, of which a cache may hold a part.
type cachedRead[K comparable, V any] struct {
	cache   *lru.Cache[K, V]
	values  map[K]V
	missing map[K]func() V
	calls   []*Call // the calls that fetch the missing keys
}

// planRead takes what it can from the cache, and prepares the calls for the other keys.
func planRead[K comparable, V any](cache *lru.Cache[K, V], keys []K, fetch fetcher[K, V]) cachedRead[K, V] {
	read := cachedRead[K, V]{cache: cache, values: map[K]V{}, missing: map[K]func() V{}}
	for _, key := range keys {
		if value, isCached := cache.Get(key); isCached {
			read.values[key] = value
		} else if read.missing[key] == nil {
			calls, value := fetch(key)
			read.calls = append(read.calls, calls...)
			read.missing[key] = value
		}
	}
	return read
}

// collect returns the value of every key, and caches those that were fetched. The calls must have been answered.
func (r cachedRead[K, V]) collect() map[K]V {
	for key, value := range r.missing {
		r.values[key] = value()
		r.cache.Add(key, r.values[key])
	}
	return r.values
}

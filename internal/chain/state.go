package chain

import (
	"context"
	"errors"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"
)

// State is a chain's state at one block. It remembers what it has read, and
// every request on that block shares that.
type State struct {
	*Client
	Head *Header

	cache *blockCache
	// footprint is nil unless the state is used for one kind of request.
	footprint *footprint
}

// At returns the state after the given block.
func (c *Client) At(head *Header) *State {
	if cached, ok := c.states.Get(head.Hash); ok {
		return cached
	}
	state := &State{Client: c, Head: head, cache: newBlockCache()}
	// Another request may have added the same block in the meantime.
	if earlier, ok, _ := c.states.PeekOrAdd(head.Hash, state); ok {
		return earlier
	}
	return state
}

// BlockParam names a block by hash, as EIP-1898 has it.
type BlockParam struct {
	Hash common.Hash `json:"blockHash"`
}

// Param is the block parameter of every call on this state.
func (s *State) Param() BlockParam { return BlockParam{Hash: s.Head.Hash} }

// Read returns everything asked for, fetching in one batch what is not cached.
func (s *State) Read(ctx context.Context, reads Reads) (Values, error) {
	s.footprint.note(reads)
	return s.Fetch(ctx, reads)
}

// Fetch is Read for what may not be needed, and so is kept out of the footprint.
func (s *State) Fetch(ctx context.Context, reads Reads) (Values, error) {
	values := s.cache.get(reads)
	missing := values.lacks(reads)
	if missing.Len() == 0 {
		return values, nil
	}
	if err := s.fetchInBulk(ctx, missing, values); err != nil {
		return Values{}, err
	}
	if rest := s.singly(values.lacks(missing)); len(rest.calls) > 0 {
		if err := s.Batch(ctx, rest.calls...); err != nil {
			return Values{}, err
		}
		rest.keep(values)
	}
	s.cache.add(missing, values)
	return values, nil
}

// Load is Read for a caller that only wants the values to be cached.
func (s *State) Load(ctx context.Context, reads Reads) error {
	s.footprint.note(reads)
	missing := s.cache.lacks(reads)
	if missing.Len() == 0 {
		return nil
	}
	_, err := s.Fetch(ctx, missing)
	return err
}

// fetchInBulk adds to the values what the reader answers. Nodes refuse it in many ways, so a failure only leaves
// the reads to be made singly, unless it is a rate limit or pruned state.
func (s *State) fetchInBulk(ctx context.Context, reads Reads, values Values) error {
	if !s.ReadsInBulk() {
		return nil
	}
	bulk := s.inBulk(reads)
	if !slices.ContainsFunc(bulk.calls, func(call *Call) bool { return call.isBulk }) {
		return nil
	}
	err := s.tryInBulk(ctx, bulk.calls)
	isPruned := expectsPruning(ctx) && IsMissingState(err) && !refusesReader(err)
	if err == nil {
		bulk.keep(values)
	} else if !IsRateLimit(err) && !isPruned {
		return nil
	}
	s.recordHealth(err)
	return err
}

// Warm caches what a request is likely to read, in one round trip. It only saves time, and so reports no failure.
func (s *State) Warm(ctx context.Context, reads Reads) {
	missing := s.cache.lacks(reads)
	if missing.Len() == 0 {
		return
	}
	values := newValues(missing)
	missing = values.lacks(missing)
	plan := s.singly
	if s.ReadsInBulk() {
		plan = s.inBulk
	}
	f := plan(missing)
	if s.Try(ctx, f.calls...) == nil {
		f.keep(values)
		s.cache.add(missing, values)
		s.recordHealth(nil)
	}
}

// Account reads one account.
func (s *State) Account(ctx context.Context, address common.Address) (Account, error) {
	reads := Reads{Accounts: []common.Address{address}}
	s.footprint.note(reads)
	if account, ok := s.cache.accounts.Get(address); ok {
		return account, nil
	}
	values, err := s.Fetch(ctx, reads)
	return values.Accounts[address], err
}

// Nonce reads one account's nonce.
func (s *State) Nonce(ctx context.Context, address common.Address) (uint64, error) {
	values, err := s.Read(ctx, Reads{Nonces: []common.Address{address}})
	return values.Nonces[address], err
}

// Storage reads one slot.
func (s *State) Storage(ctx context.Context, slot Slot) (common.Hash, error) {
	reads := Reads{Slots: []Slot{slot}}
	s.footprint.note(reads)
	if value, ok := s.cache.slots.Get(slot); ok {
		return value, nil
	}
	values, err := s.Fetch(ctx, reads)
	return values.Slots[slot], err
}

// Ask puts queries to contracts.
func (s *State) Ask(ctx context.Context, queries ...Query) (map[Query]Answer, error) {
	if len(queries) == 0 {
		return map[Query]Answer{}, nil
	}
	values, err := s.Read(ctx, Reads{Queries: queries})
	return values.Answers, err
}

// CachedAccount returns an account if reading it is free.
func (s *State) CachedAccount(address common.Address) (Account, bool) {
	return s.cache.accounts.Peek(address)
}

// CachedSlot returns a slot's value if reading it is free.
func (s *State) CachedSlot(slot Slot) (common.Hash, bool) { return s.cache.slots.Peek(slot) }

// CachedAnswer returns the answer to a query if reading it is free.
func (s *State) CachedAnswer(query Query) (Answer, bool) { return s.cache.answers.Peek(query) }

// HasNonce reports whether reading the nonce is free.
func (s *State) HasNonce(address common.Address) bool { return s.cache.nonces.Contains(address) }

// HasSlot reports whether reading the slot is free.
func (s *State) HasSlot(slot Slot) bool { return s.cache.slots.Contains(slot) }

// Once does work that fills the cache, unless another request has begun it on
// this block. Then it waits for that one. Work that fails is left for the next request to try.
func (s *State) Once(ctx context.Context, name []byte, work func() (ok bool)) {
	key := crypto.Keccak256Hash(name)
	done := make(chan struct{})
	defer close(done)
	earlierDone, hasBegun, _ := s.cache.onceDone.PeekOrAdd(key, done)
	if hasBegun {
		select {
		case <-earlierDone:
		case <-ctx.Done():
		}
		return
	}
	succeeded := work()
	if !succeeded {
		s.cache.onceDone.Remove(key)
	}
}

// HasTip reports whether SuggestedTip is free.
func (s *State) HasTip() bool { return s.cache.tip.Load() != nil }

// SuggestedTip returns the priority fee that a wallet would be told to pay.
func (s *State) SuggestedTip(ctx context.Context) (*big.Int, error) {
	if tip := s.cache.tip.Load(); tip != nil {
		return tip, nil
	}
	var tip hexutil.Big
	err := s.Batch(ctx, &Call{Method: "eth_maxPriorityFeePerGas", Result: &tip, Optional: true})
	// A node that lacks the method has no fee market, and takes no tips.
	if err != nil && !errors.Is(err, ErrUnsupported) {
		return nil, err
	}
	s.cache.tip.Store(tip.ToInt())
	return tip.ToInt(), nil
}

package chain

import (
	"context"
	"errors"
	"math/big"
	"slices"
	"sync/atomic"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"
	lru "github.com/hashicorp/golang-lru/v2"
)

// State is a chain's state at one block. It remembers what it has read, and
// every request on that block shares it.
type State struct {
	*Client
	Head *Header

	accounts *lru.Cache[common.Address, Account]
	slots    *lru.Cache[Slot, common.Hash]
	answers  *lru.Cache[Query, Answer]
	tip      atomic.Pointer[big.Int]
	// onceDone has a channel for each piece of work that Once has begun. It is closed when that work ends.
	onceDone *lru.Cache[common.Hash, chan struct{}]
}

// Account is an address's balance, nonce and code. Callers must not change it.
type Account struct {
	Balance  *big.Int
	Nonce    uint64
	Code     []byte
	CodeHash common.Hash
}

func newAccount(balance *hexutil.Big, nonce uint64, code []byte) Account {
	return Account{Balance: balance.ToInt(), Nonce: nonce, Code: code, CodeHash: crypto.Keccak256Hash(code)}
}

// Slot is one word of a contract's storage.
type Slot struct {
	Address common.Address
	Key     common.Hash
}

// At returns the state after the given block.
func (c *Client) At(head *Header) *State {
	if cached, ok := c.states.Get(head.Hash); ok {
		return cached
	}
	state := &State{
		Client:   c,
		Head:     head,
		accounts: newCache[common.Address, Account](1 << 10),
		slots:    newCache[Slot, common.Hash](1 << 14),
		answers:  newCache[Query, Answer](1 << 12),
		onceDone: newCache[common.Hash, chan struct{}](1 << 10),
	}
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

// Reads is a set of things to read in one round trip.
type Reads struct {
	Accounts []common.Address
	Slots    []Slot
	Queries  []Query
}

// And returns both sets as one.
func (r Reads) And(more Reads) Reads {
	return Reads{
		Accounts: append(r.Accounts, more.Accounts...),
		Slots:    append(r.Slots, more.Slots...),
		Queries:  append(r.Queries, more.Queries...),
	}
}

// Values holds what was read.
type Values struct {
	Accounts map[common.Address]Account
	Slots    map[Slot]common.Hash
	Answers  map[Query]Answer
}

// Read returns everything asked for, fetching in one batch what is not cached.
func (s *State) Read(ctx context.Context, reads Reads) (Values, error) {
	accounts := planRead(s.accounts, reads.Accounts, s.fetchAccount)
	slots := planRead(s.slots, reads.Slots, s.fetchSlot)
	answers := planRead(s.answers, reads.Queries, s.fetchAnswer)
	calls := slices.Concat(accounts.calls, slots.calls, answers.calls)
	if len(calls) > 0 {
		if err := s.Batch(ctx, calls...); err != nil {
			return Values{}, err
		}
	}
	return Values{Accounts: accounts.collect(), Slots: slots.collect(), Answers: answers.collect()}, nil
}

func (s *State) fetchAccount(address common.Address) ([]*Call, func() Account) {
	var (
		balance hexutil.Big
		nonce   hexutil.Uint64
		code    hexutil.Bytes
	)
	params := []any{address, s.Param()}
	calls := []*Call{
		{Method: "eth_getBalance", Params: params, Result: &balance},
		{Method: "eth_getTransactionCount", Params: params, Result: &nonce},
		{Method: "eth_getCode", Params: params, Result: &code},
	}
	return calls, func() Account { return newAccount(&balance, uint64(nonce), code) }
}

func (s *State) fetchSlot(slot Slot) ([]*Call, func() common.Hash) {
	var value common.Hash
	call := &Call{Method: "eth_getStorageAt", Params: []any{slot.Address, slot.Key, s.Param()}, Result: &value}
	return []*Call{call}, func() common.Hash { return value }
}

func (s *State) fetchAnswer(query Query) ([]*Call, func() Answer) {
	var output hexutil.Bytes
	call := &Call{Method: "eth_call", Params: []any{query.Args(), s.Param()}, Result: &output, Executes: true}
	return []*Call{call}, func() Answer { return query.Answer(output, call.Failed == nil) }
}

// Account reads one account.
func (s *State) Account(ctx context.Context, address common.Address) (Account, error) {
	if account, ok := s.accounts.Get(address); ok {
		return account, nil
	}
	values, err := s.Read(ctx, Reads{Accounts: []common.Address{address}})
	return values.Accounts[address], err
}

// Storage reads one slot.
func (s *State) Storage(ctx context.Context, slot Slot) (common.Hash, error) {
	if value, ok := s.slots.Get(slot); ok {
		return value, nil
	}
	values, err := s.Read(ctx, Reads{Slots: []Slot{slot}})
	return values.Slots[slot], err
}

// Ask puts queries to contracts.
func (s *State) Ask(ctx context.Context, queries ...Query) (map[Query]Answer, error) {
	values, err := s.Read(ctx, Reads{Queries: queries})
	return values.Answers, err
}

// CachedAccount returns an account if reading it is free.
func (s *State) CachedAccount(address common.Address) (Account, bool) {
	return s.accounts.Peek(address)
}

// HasSlot reports whether reading the slot is free.
func (s *State) HasSlot(slot Slot) bool { return s.slots.Contains(slot) }

// Once does work that fills the cache, unless another request has begun it on
// this block. Then it waits for that one. Work that fails is left for the next request to try.
func (s *State) Once(ctx context.Context, name []byte, work func() (ok bool)) {
	key := crypto.Keccak256Hash(name)
	done := make(chan struct{})
	defer close(done)
	earlierDone, hasBegun, _ := s.onceDone.PeekOrAdd(key, done)
	if hasBegun {
		select {
		case <-earlierDone:
		case <-ctx.Done():
		}
		return
	}
	succeeded := work()
	if !succeeded {
		s.onceDone.Remove(key)
	}
}

// SuggestedTip returns the priority fee that a wallet would be told to pay.
func (s *State) SuggestedTip(ctx context.Context) (*big.Int, error) {
	if tip := s.tip.Load(); tip != nil {
		return tip, nil
	}
	var tip hexutil.Big
	err := s.Batch(ctx, &Call{Method: "eth_maxPriorityFeePerGas", Result: &tip, Optional: true})
	// A node that lacks the method has no fee market, and takes no tips.
	if err != nil && !errors.Is(err, ErrUnsupported) {
		return nil, err
	}
	s.tip.Store(tip.ToInt())
	return tip.ToInt(), nil
}

package simulate

import (
	"context"
	"errors"
	"fmt"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/holiman/uint256"

	"github.com/clearwatch/clearwatch/internal/chain"
)

// maxFetches bounds the round trips for state that was not prefetched. A swap
// needs about fifty with no prefetch at all, and one loop could ask for 8,000.
const maxFetches = 400

var (
	errTooManyFetches = fmt.Errorf("it needs more than the limit of %d separate reads from the node", maxFetches)
	errOutOfTime      = errors.New("it ran out of time")
)

// reader gives geth's EVM the chain's state. After its first failure it fetches
// nothing more, and the run is void.
type reader struct {
	// ctx is kept because geth's interface passes none.
	ctx         context.Context
	state       *chain.State
	meter       *meter
	accounts    map[common.Address]chain.Account
	fetchesLeft int
	err         error
	onFailure   func()
	// prefetch, if set, is called before the first read that is not cached.
	prefetch func()
	// lookAhead, if set, returns what to fetch along with a read that is not cached.
	lookAhead func() chain.Reads
	// scout, if set, answers in place of the chain.
	scout *scout
}

func newReader(ctx context.Context, state *chain.State, meter *meter) *reader {
	return &reader{ctx: ctx, state: state, meter: meter, fetchesLeft: maxFetches, accounts: map[common.Address]chain.Account{}}
}

// fail keeps the first error that is not nil.
func (r *reader) fail(err error) {
	if err == nil || r.err != nil {
		return
	}
	r.err = err
	if r.onFailure != nil {
		r.onFailure()
	}
}

// takeTurn waits until the run may compute again.
func (r *reader) takeTurn() { r.fail(r.meter.takeTurn(r.ctx)) }

// mayFetch counts a read against the limit, unless it is cached. A run that is to wait for the node gives up its turn.
func (r *reader) mayFetch(isCached func() bool) bool {
	if r.err != nil || isCached() {
		return r.err == nil
	}
	r.meter.endTurn()
	r.fetchesLeft--
	if r.fetchesLeft < 0 {
		r.fail(errTooManyFetches)
	}
	return r.err == nil
}

// read caches an account or a slot that the run has come to, along with whatever it is likely to need next.
func (r *reader) read(wanted chain.Reads, isCached func() bool) {
	if r.prefetch != nil && r.err == nil {
		prefetch := r.prefetch
		r.prefetch = nil
		r.meter.endTurn()
		prefetch()
	}
	if !r.mayFetch(isCached) || isCached() {
		return
	}
	if r.lookAhead != nil {
		wanted = wanted.And(r.lookAhead())
	}
	_, err := r.state.Fetch(r.ctx, wanted)
	r.fail(err)
}

func (r *reader) account(address common.Address) chain.Account {
	if account, wasRead := r.accounts[address]; wasRead {
		return account
	}
	if r.scout != nil {
		r.accounts[address] = r.scout.account(address)
		return r.accounts[address]
	}
	isCached := func() bool {
		_, ok := r.state.CachedAccount(address)
		return ok
	}
	if !isCached() {
		r.read(chain.Reads{Accounts: []common.Address{address}}, isCached)
	}
	if r.err != nil {
		return chain.Account{}
	}
	account, err := r.state.Account(r.ctx, address)
	r.fail(err)
	r.accounts[address] = account
	return account
}

func (r *reader) nonce(address common.Address) uint64 {
	isCached := func() bool { return r.state.HasNonce(address) }
	if r.scout != nil && !isCached() || !r.mayFetch(isCached) {
		return 0
	}
	nonce, err := r.state.Nonce(r.ctx, address)
	r.fail(err)
	return nonce
}

// isUnused reports whether an account has neither sent anything nor been given code.
func (r *reader) isUnused(address common.Address) bool {
	account := r.account(address)
	return account.IsEmpty || len(account.Code) == 0 && r.nonce(address) == 0
}

// Account implements state.Reader.
func (r *reader) Account(address common.Address) (*types.StateAccount, error) {
	account := r.account(address)
	if r.err != nil {
		return nil, r.err
	}
	if account.IsEmpty {
		return nil, nil
	}
	return &types.StateAccount{
		Nonce:    unreadNonce,
		Balance:  uint256.MustFromBig(account.Balance),
		CodeHash: account.CodeHash.Bytes(),
		Root:     types.EmptyRootHash,
	}, nil
}

// Storage implements state.Reader.
func (r *reader) Storage(address common.Address, key common.Hash) (common.Hash, error) {
	// An unused account, such as that of a contract which this run creates, has no storage to fetch.
	if r.isUnused(address) {
		return common.Hash{}, r.err
	}
	slot := chain.Slot{Address: address, Key: key}
	if r.scout != nil {
		return r.scout.storage(slot), nil
	}
	isCached := func() bool { return r.state.HasSlot(slot) }
	if !isCached() {
		r.read(chain.Reads{Slots: []chain.Slot{slot}}, isCached)
	}
	if r.err != nil {
		return common.Hash{}, r.err
	}
	value, err := r.state.Storage(r.ctx, slot)
	r.fail(err)
	return value, err
}

// Code implements state.Reader.
func (r *reader) Code(address common.Address, _ common.Hash) []byte { return r.account(address).Code }

// CodeSize implements state.Reader.
func (r *reader) CodeSize(address common.Address, hash common.Hash) int {
	return len(r.Code(address, hash))
}

// Has implements state.Reader.
func (r *reader) Has(address common.Address, hash common.Hash) bool {
	return r.CodeSize(address, hash) > 0
}

// blockHash serves the BLOCKHASH instruction.
func (r *reader) blockHash(number uint64) common.Hash {
	head := r.state.Head
	switch {
	case r.state.Network.Stack.ShowsL1Blocks:
		// ArbOS makes up its own block hashes.
		r.fail(fmt.Errorf("it reads a block hash, so %w", errNeedsNode))
		return common.Hash{}
	case number > uint64(head.Number):
		// A variation runs some blocks on, and the blocks between do not exist yet.
		return crypto.Keccak256Hash(head.Hash[:])
	case number == uint64(head.Number):
		return head.Hash
	case number+1 == uint64(head.Number):
		return head.ParentHash
	}
	if r.scout != nil || !r.mayFetch(func() bool { return r.state.HasBlockHash(number) }) {
		return common.Hash{}
	}
	hash, err := r.state.BlockHash(r.ctx, number)
	r.fail(err)
	return hash
}

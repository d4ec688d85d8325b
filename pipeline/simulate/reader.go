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

// mayRead counts a read against the limit, unless it is cached. A run that is to wait for the node gives up its turn.
func (r *reader) mayRead(isCached func() bool) bool {
	if r.prefetch != nil && r.err == nil && !isCached() {
		prefetch := r.prefetch
		r.prefetch = nil
		r.meter.endTurn()
		prefetch()
	}
	if !isCached() {
		r.meter.endTurn()
		r.fetchesLeft--
		if r.fetchesLeft < 0 {
			r.fail(errTooManyFetches)
		}
	}
	return r.err == nil
}

func (r *reader) account(address common.Address) chain.Account {
	if account, wasRead := r.accounts[address]; wasRead {
		return account
	}
	isCached := func() bool {
		_, ok := r.state.CachedAccount(address)
		return ok
	}
	if !r.mayRead(isCached) {
		return chain.Account{}
	}
	account, err := r.state.Account(r.ctx, address)
	r.fail(err)
	r.accounts[address] = account
	return account
}

// isUnused reports whether an account has neither sent anything nor been given code.
func isUnused(account chain.Account) bool { return account.Nonce == 0 && len(account.Code) == 0 }

// Account implements state.Reader.
func (r *reader) Account(address common.Address) (*types.StateAccount, error) {
	account := r.account(address)
	if r.err != nil {
		return nil, r.err
	}
	if isUnused(account) && account.Balance.Sign() == 0 {
		return nil, nil
	}
	return &types.StateAccount{
		Nonce:    account.Nonce,
		Balance:  uint256.MustFromBig(account.Balance),
		CodeHash: account.CodeHash.Bytes(),
		Root:     types.EmptyRootHash,
	}, nil
}

// Storage implements state.Reader.
func (r *reader) Storage(address common.Address, key common.Hash) (common.Hash, error) {
	// An unused account, such as that of a contract which this run creates, has no storage to fetch.
	if isUnused(r.account(address)) {
		return common.Hash{}, r.err
	}
	slot := chain.Slot{Address: address, Key: key}
	if !r.mayRead(func() bool { return r.state.HasSlot(slot) }) {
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
	neverCached := func() bool { return false }
	if !r.mayRead(neverCached) {
		return common.Hash{}
	}
	header, err := r.state.HeaderByNumber(r.ctx, number)
	r.fail(err)
	return header.Hash
}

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
	ctx       context.Context // geth's interface passes none
	state     *chain.State
	meter     *meter
	accounts  map[common.Address]chain.Account
	fetches   int // that are left
	err       error
	onFailure func()
	prefetch  func() // if set, it is called before the first read that is not cached
}

func newReader(ctx context.Context, state *chain.State, meter *meter) *reader {
	return &reader{ctx: ctx, state: state, meter: meter, fetches: maxFetches, accounts: map[common.Address]chain.Account{}}
}

func (r *reader) fail(err error) {
	if err != nil && r.err == nil {
		if r.err = err; r.onFailure != nil {
			r.onFailure()
		}
	}
}

// takeTurn waits until the run may compute again.
func (r *reader) takeTurn() { r.fail(r.meter.takeTurn(r.ctx)) }

// mayRead counts a read against the limit, unless it is cached. A run that is to wait for the node gives up its turn.
func (r *reader) mayRead(cached func() bool) bool {
	if prefetch := r.prefetch; prefetch != nil && r.err == nil && !cached() {
		r.prefetch = nil
		r.meter.endTurn()
		prefetch()
	}
	if !cached() {
		r.meter.endTurn()
		if r.fetches--; r.fetches < 0 {
			r.fail(errTooManyFetches)
		}
	}
	return r.err == nil
}

func (r *reader) account(address common.Address) chain.Account {
	account, ok := r.accounts[address]
	cached := func() bool { _, ok := r.state.CachedAccount(address); return ok }
	if !ok && r.mayRead(cached) {
		var err error
		account, err = r.state.Account(r.ctx, address)
		r.fail(err)
		r.accounts[address] = account
	}
	return account
}

// Account implements state.Reader.
func (r *reader) Account(address common.Address) (*types.StateAccount, error) {
	account := r.account(address)
	if r.err != nil || account.Nonce == 0 && len(account.Code) == 0 && account.Balance.Sign() == 0 {
		return nil, r.err
	}
	return &types.StateAccount{
		Nonce: account.Nonce, Balance: uint256.MustFromBig(account.Balance),
		CodeHash: account.CodeHash.Bytes(), Root: types.EmptyRootHash,
	}, nil
}

// Storage implements state.Reader.
func (r *reader) Storage(address common.Address, key common.Hash) (common.Hash, error) {
	slot := chain.Slot{Address: address, Key: key}
	account := r.account(address)
	neverUsed := account.Nonce == 0 && len(account.Code) == 0 // as for a contract that this run creates
	if neverUsed || !r.mayRead(func() bool { return r.state.HasSlot(slot) }) {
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
	switch head := r.state.Head; {
	case r.state.Network.Stack.ShowsL1Blocks:
		r.fail(fmt.Errorf("it reads a block hash, so %w", errNeedsNode)) // ArbOS makes up its own
	case number > uint64(head.Number): // in a variation, which runs some blocks on
		return crypto.Keccak256Hash(head.Hash[:])
	case number == uint64(head.Number):
		return head.Hash
	case number+1 == uint64(head.Number):
		return head.ParentHash
	case r.mayRead(func() bool { return false }):
		header, err := r.state.HeaderByNumber(r.ctx, number)
		r.fail(err)
		return header.Hash
	}
	return common.Hash{}
}

package blocks

import (
	"context"
	"maps"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/clearwatch/clearwatch/internal/chain"
)

// reading is a question about some accounts at one block. What they were before
// and after it, where that is known, saves calls.
type reading struct {
	at            common.Hash
	into          accounts
	before, after accounts
	// isCodeKnown has the accounts whose HasCode came with their balance.
	isCodeKnown map[common.Address]bool
}

func newReading(at common.Hash, addresses []common.Address, before, after accounts) reading {
	r := reading{at: at, into: accounts{}, before: before, after: after, isCodeKnown: map[common.Address]bool{}}
	for _, address := range addresses {
		r.into[address] = new(account)
	}
	return r
}

func (r reading) ask(method string, address common.Address, into any) *chain.Call {
	return &chain.Call{Method: method, Params: []any{address, chain.BlockParam{Hash: r.at}}, Result: into}
}

func (n node) accounts(ctx context.Context, at blockRef, addresses []common.Address, earlier accounts) (accounts, error) {
	r := newReading(at.Hash, addresses, earlier, nil)
	if err := n.read(ctx, r); err != nil {
		return nil, err
	}
	return r.into, nil
}

// read fills in the readings. It saves calls by relying on this: a nonce only rises, and code changes only with it.
func (n node) read(ctx context.Context, readings ...reading) error {
	var calls []*chain.Call
	for _, r := range readings {
		census := n.census(r.at)
		balanceCalls, err := r.readBalances(ctx, census)
		if err != nil {
			return err
		}
		nonceCalls, err := r.readNonces(ctx, census)
		if err != nil {
			return err
		}
		calls = append(calls, balanceCalls...)
		calls = append(calls, nonceCalls...)
	}
	if err := n.batch(ctx, calls...); err != nil {
		return err
	}
	return n.readCodes(ctx, readings)
}

// readBalances fills in the balances that the census gives, and returns the calls for the others.
func (r reading) readBalances(ctx context.Context, census chain.Census) ([]*chain.Call, error) {
	balances, err := census.Balances(ctx, slices.Collect(maps.Keys(r.into)))
	if err != nil {
		return nil, err
	}
	var calls []*chain.Call
	for address, state := range r.into {
		balance, isRead := balances[address]
		if !isRead {
			calls = append(calls, r.ask("eth_getBalance", address, &state.Balance))
			continue
		}
		state.Balance = hexutil.Big(*balance.Amount)
		state.HasCode = balance.HasCode
		r.isCodeKnown[address] = true
	}
	return calls, nil
}

// readNonces fills in the nonces that are known or that the census gives, and returns the calls for the others.
func (r reading) readNonces(ctx context.Context, census chain.Census) ([]*chain.Call, error) {
	atLeast := map[common.Address]uint64{}
	for address, state := range r.into {
		was := r.before[address]
		next := r.after[address]
		switch {
		case was == nil:
			atLeast[address] = 0
		case next != nil && was.Nonce == next.Nonce:
			state.Nonce = was.Nonce
		default:
			atLeast[address] = uint64(was.Nonce)
		}
	}
	nonces, err := census.Nonces(ctx, atLeast)
	if err != nil {
		return nil, err
	}
	var calls []*chain.Call
	for address := range atLeast {
		state := r.into[address]
		nonce, isRead := nonces[address]
		// A node whose code override also clears the nonce would hide a wallet's first transaction.
		isDoubtful := nonce == 0 && r.showsActivity(address)
		if isRead && !isDoubtful {
			state.Nonce = hexutil.Uint64(nonce)
		} else {
			calls = append(calls, r.ask("eth_getTransactionCount", address, &state.Nonce))
		}
	}
	return calls, nil
}

// showsActivity reports whether an account's balance has changed, or it has gained or lost code.
// A balance that rose counts too, because more may have arrived than the account paid.
func (r reading) showsActivity(address common.Address) bool {
	was := r.before[address]
	now := r.into[address]
	return was != nil && (now.Balance.ToInt().Cmp(was.Balance.ToInt()) != 0 || now.HasCode != was.HasCode)
}

// readCodes finds out which of the accounts have code, where their balance did not say. It needs their nonces.
func (n node) readCodes(ctx context.Context, readings []reading) error {
	var calls []*chain.Call
	codes := map[*account]*hexutil.Bytes{}
	for _, r := range readings {
		for address, state := range r.into {
			if r.isCodeKnown[address] {
				continue
			}
			if was := r.before[address]; was != nil && was.Nonce == state.Nonce {
				state.HasCode = was.HasCode
			} else {
				codes[state] = new(hexutil.Bytes)
				calls = append(calls, r.ask("eth_getCode", address, codes[state]))
			}
		}
	}
	err := n.batch(ctx, calls...)
	for state, code := range codes {
		state.HasCode = len(*code) > 0
	}
	return err
}

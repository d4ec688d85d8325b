package blocks

import (
	"context"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/clearwatch/clearwatch/internal/chain"
)

// account is what shows that an address was active, where no log does.
type account struct {
	Nonce   hexutil.Uint64 `json:"nonce"`
	Balance hexutil.Big    `json:"balance"`
	HasCode bool           `json:"hasCode,omitempty"`
}

// accounts are the watched addresses at one block.
type accounts map[common.Address]*account

// reading is a question about some accounts at one block. What they were before
// and after it, where that is known, saves calls.
type reading struct {
	at            common.Hash
	into          accounts
	before, after accounts
}

func newReading(at common.Hash, addresses []common.Address, before, after accounts) reading {
	r := reading{at: at, into: accounts{}, before: before, after: after}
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
		for address, state := range r.into {
			calls = append(calls, r.ask("eth_getBalance", address, &state.Balance))
			was := r.before[address]
			next := r.after[address]
			if was != nil && next != nil && was.Nonce == next.Nonce {
				state.Nonce = was.Nonce
			} else {
				calls = append(calls, r.ask("eth_getTransactionCount", address, &state.Nonce))
			}
		}
	}
	if err := n.batch(ctx, calls...); err != nil {
		return err
	}
	calls = nil
	codes := map[*account]*hexutil.Bytes{}
	for _, r := range readings {
		for address, state := range r.into {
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

// change is how the accounts differ between two blocks.
type change struct {
	// unknown is set if an address is missing from the earlier reading.
	unknown bool
	// nonces is the number of nonces that were used.
	nonces uint64
	// moved is set if a balance changed, and fell if one went down.
	// Only code can move coin without using a nonce, so other balances are left out.
	moved, fell bool
}

func (c change) none() bool { return c == change{} }

func compare(before, after accounts) (changed change) {
	for address, now := range after {
		was := before[address]
		if was == nil {
			changed.unknown = true
			changed.moved = changed.moved || now.HasCode
			continue
		}
		changed.nonces += uint64(max(now.Nonce, was.Nonce) - min(now.Nonce, was.Nonce))
		if was.HasCode || now.HasCode {
			order := now.Balance.ToInt().Cmp(was.Balance.ToInt())
			changed.moved = changed.moved || order != 0
			changed.fell = changed.fell || order < 0
		}
	}
	return changed
}

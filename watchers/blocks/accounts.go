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
	r := reading{at, accounts{}, before, after}
	for _, address := range addresses {
		r.into[address] = new(account)
	}
	return r
}

func (r reading) ask(method string, address common.Address, into any) *chain.Call {
	return &chain.Call{Method: method, Params: []any{address, chain.BlockParam{Hash: r.at}}, Result: into}
}

func (n node) accounts(ctx context.Context, at mark, addresses []common.Address, earlier accounts) (accounts, error) {
	r := newReading(at.Hash, addresses, earlier, nil)
	if err := n.read(ctx, r); err != nil {
		return nil, err
	}
	return r.into, nil
}

// read relies on this: a nonce only rises, and code changes only with it.
func (n node) read(ctx context.Context, readings ...reading) error {
	var calls []*chain.Call
	for _, r := range readings {
		for address, a := range r.into {
			calls = append(calls, r.ask("eth_getBalance", address, &a.Balance))
			if was, next := r.before[address], r.after[address]; was != nil && next != nil && was.Nonce == next.Nonce {
				a.Nonce = was.Nonce
			} else {
				calls = append(calls, r.ask("eth_getTransactionCount", address, &a.Nonce))
			}
		}
	}
	if err := n.batch(ctx, calls...); err != nil {
		return err
	}
	calls = nil
	codes := map[*account]*hexutil.Bytes{}
	for _, r := range readings {
		for address, a := range r.into {
			if was := r.before[address]; was != nil && was.Nonce == a.Nonce {
				a.HasCode = was.HasCode
			} else {
				codes[a] = new(hexutil.Bytes)
				calls = append(calls, r.ask("eth_getCode", address, codes[a]))
			}
		}
	}
	err := n.batch(ctx, calls...)
	for a, code := range codes {
		a.HasCode = len(*code) > 0
	}
	return err
}

// change is how the accounts differ between two blocks.
type change struct {
	unknown bool   // an address is missing from the earlier reading
	nonces  uint64 // how many were used
	// Only code can move coin without using a nonce, so other balances are left out.
	moved, fell bool
}

func (c change) none() bool { return c == change{} }

func compare(before, after accounts) (c change) {
	for address, now := range after {
		was := before[address]
		if was == nil {
			c.unknown, c.moved = true, c.moved || now.HasCode
			continue
		}
		c.nonces += uint64(max(now.Nonce, was.Nonce) - min(now.Nonce, was.Nonce))
		if was.HasCode || now.HasCode {
			order := now.Balance.ToInt().Cmp(was.Balance.ToInt())
			c.moved, c.fell = c.moved || order != 0, c.fell || order < 0
		}
	}
	return c
}

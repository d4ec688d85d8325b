package blocks

import (
	"context"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/clearwatch/clearwatch/chain"
)

// account is what shows that an address was active, where no log does.
type account struct {
	Nonce   hexutil.Uint64 `json:"nonce"`
	Balance hexutil.Big    `json:"balance"`
	HasCode bool           `json:"hasCode,omitempty"`
}

// accounts are the watched addresses at one block.
type accounts map[common.Address]*account

// accounts reads by block hash. Code changes only with the nonce, so it is taken
// from an earlier reading where that is the same.
func (n node) accounts(ctx context.Context, at mark, addresses []common.Address, earlier accounts) (accounts, error) {
	ask := func(method string, address common.Address, into any) *chain.Call {
		return &chain.Call{Method: method, Params: []any{address, chain.BlockParam{Hash: at.Hash}}, Result: into}
	}
	read := accounts{}
	var calls []*chain.Call
	for _, address := range addresses {
		a := new(account)
		read[address] = a
		calls = append(calls, ask("eth_getTransactionCount", address, &a.Nonce), ask("eth_getBalance", address, &a.Balance))
	}
	if err := n.batch(ctx, calls...); err != nil {
		return nil, err
	}
	calls = nil
	codes := map[common.Address]*hexutil.Bytes{}
	for address, a := range read {
		if was := earlier[address]; was != nil && was.Nonce == a.Nonce {
			a.HasCode = was.HasCode
		} else {
			codes[address] = new(hexutil.Bytes)
			calls = append(calls, ask("eth_getCode", address, codes[address]))
		}
	}
	if err := n.batch(ctx, calls...); err != nil {
		return nil, err
	}
	for address, code := range codes {
		read[address].HasCode = len(*code) > 0
	}
	return read, nil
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

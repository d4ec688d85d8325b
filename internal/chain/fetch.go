package chain

import (
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
)

// fetch is a set of calls to the node, and what to do with their answers.
type fetch struct {
	calls []*Call
	// keepers put the answers among the values, once all calls are answered.
	keepers []func(Values)
}

func (f *fetch) add(keep func(Values), calls ...*Call) {
	f.calls = append(f.calls, calls...)
	f.keepers = append(f.keepers, keep)
}

func (f *fetch) keep(values Values) {
	for _, keep := range f.keepers {
		keep(values)
	}
}

// singly fetches each of the reads with the methods that every node has.
func (s *State) singly(reads Reads) *fetch {
	f := new(fetch)
	for _, address := range reads.Accounts {
		s.addAccount(f, address)
	}
	for _, address := range reads.Nonces {
		if !slices.Contains(reads.Accounts, address) {
			s.addNonce(f, address)
		}
	}
	for _, slot := range reads.Slots {
		s.addSlot(f, slot)
	}
	for _, query := range reads.Queries {
		s.addQuery(f, query)
	}
	return f
}

func (s *State) addAccount(f *fetch, address common.Address) {
	var (
		balance hexutil.Big
		code    hexutil.Bytes
	)
	// Only the nonce tells whether an account without coin or code is empty.
	s.addNonce(f, address)
	keep := func(values Values) {
		values.Accounts[address] = s.newAccount(address, balance.ToInt(), values.Nonces[address], code)
	}
	params := []any{address, s.Param()}
	f.add(keep,
		&Call{Method: "eth_getBalance", Params: params, Result: &balance},
		&Call{Method: "eth_getCode", Params: params, Result: &code})
}

func (c *Client) newAccount(address common.Address, balance *big.Int, nonce uint64, code []byte) Account {
	kept := c.rememberCode(address, code)
	isEmpty := balance.Sign() == 0 && nonce == 0 && len(code) == 0
	return Account{Balance: balance, Code: kept.Bytes, CodeHash: kept.Hash, IsEmpty: isEmpty}
}

func (s *State) addNonce(f *fetch, address common.Address) {
	var nonce hexutil.Uint64
	call := &Call{Method: "eth_getTransactionCount", Params: []any{address, s.Param()}, Result: &nonce}
	f.add(func(values Values) { values.Nonces[address] = uint64(nonce) }, call)
}

func (s *State) addSlot(f *fetch, slot Slot) {
	var value common.Hash
	call := &Call{Method: "eth_getStorageAt", Params: []any{slot.Address, slot.Key, s.Param()}, Result: &value}
	f.add(func(values Values) { values.Slots[slot] = value }, call)
}

func (s *State) addQuery(f *fetch, query Query) {
	var output hexutil.Bytes
	call := &Call{Method: "eth_call", Params: []any{query.Args(), s.Param()}, Result: &output, Executes: true}
	f.add(func(values Values) { values.Answers[query] = query.Answer(output, call.Failed == nil) }, call)
}

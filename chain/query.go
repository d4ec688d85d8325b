package chain

import (
	"bytes"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/crypto"
)

const (
	// QueryGas is ample for any honest view function, and bounds a hostile one.
	QueryGas = 1_000_000
	// maxAnswer bounds what a hostile contract can make us keep.
	maxAnswer = 512
)

// Asker is the sender of queries. It is neither the wallet nor the zero
// address, since a transparent proxy does not answer its own admin.
var Asker = common.BytesToAddress(crypto.Keccak256([]byte("clearwatch asker")))

// CallArgs is the transaction object of eth_call and its relatives.
type CallArgs struct {
	From       common.Address   `json:"from"`
	To         common.Address   `json:"to"`
	Gas        hexutil.Uint64   `json:"gas,omitempty"`
	Value      *hexutil.Big     `json:"value,omitempty"`
	Data       hexutil.Bytes    `json:"data"`
	AccessList types.AccessList `json:"accessList,omitempty"`
}

// Query is a call to a view function.
type Query struct {
	To   common.Address
	gas  uint64
	data string // not a slice, so that a query can be a map key
}

// NewQuery calls a function with arguments that are already ABI-encoded.
func NewQuery(to common.Address, signature string, arguments ...[]byte) Query {
	return Query{to, QueryGas, string(Selector(signature)) + string(bytes.Join(arguments, nil))}
}

// Selector returns the four bytes that name a function.
func Selector(signature string) []byte { return crypto.Keccak256([]byte(signature))[:4] }

// AddressWord encodes an address as an argument.
func AddressWord(a common.Address) []byte { return common.LeftPadBytes(a[:], 32) }

// NumberWord encodes an unsigned number as an argument.
func NumberWord(n *big.Int) []byte { return common.BigToHash(n).Bytes() }

// BytesArgument encodes bytes as the only argument of a function.
func BytesArgument(data []byte) []byte {
	const offset = 32
	padded := common.RightPadBytes(data, (len(data)+31)/32*32)
	return slices.Concat(NumberWord(big.NewInt(offset)), NumberWord(big.NewInt(int64(len(data)))), padded)
}

// WithGas returns the query with another gas limit than QueryGas.
func (q Query) WithGas(gas uint64) Query {
	q.gas = gas
	return q
}

// Args returns the query as a call.
func (q Query) Args() CallArgs {
	return CallArgs{From: Asker, To: q.To, Gas: hexutil.Uint64(q.gas), Data: []byte(q.data)}
}

// Answer is what a query returned. It is empty if the call failed.
type Answer []byte

// NewAnswer keeps the start of a successful call's output.
func NewAnswer(output []byte, succeeded bool) Answer {
	if !succeeded {
		return nil
	}
	return bytes.Clone(output[:min(len(output), maxAnswer)])
}

// Number reads the first word.
func (a Answer) Number() (n *big.Int, ok bool) {
	if len(a) < 32 {
		return new(big.Int), false
	}
	return new(big.Int).SetBytes(a[:32]), true
}

// Address reads the first word as an address. It is zero if there is none.
func (a Answer) Address() common.Address {
	if n, _ := a.Number(); n.BitLen() <= 160 {
		return common.BigToAddress(n)
	}
	return common.Address{}
}

// True reports whether the first word is the boolean true.
func (a Answer) True() bool {
	n, _ := a.Number()
	return n.Cmp(common.Big1) == 0
}

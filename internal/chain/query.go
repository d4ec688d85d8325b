package chain

import (
	"bytes"
	"math/big"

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

// Override replaces part of an account for one simulation, in the form that nodes take.
type Override struct {
	Balance   *hexutil.Big                `json:"balance,omitempty"`
	Nonce     *hexutil.Uint64             `json:"nonce,omitempty"`
	Code      *hexutil.Bytes              `json:"code,omitempty"`
	StateDiff map[common.Hash]common.Hash `json:"stateDiff,omitempty"`
}

// Overrides are the overrides of one simulation.
type Overrides map[common.Address]Override

// BlockOverrides replace parts of the block that a simulation runs in, in the form that nodes take.
type BlockOverrides struct {
	Number       hexutil.Uint64  `json:"number,omitzero"`
	Time         hexutil.Uint64  `json:"time"`
	GasLimit     hexutil.Uint64  `json:"gasLimit,omitzero"`
	FeeRecipient *common.Address `json:"feeRecipient,omitempty"`
	PrevRandao   *common.Hash    `json:"prevRandao,omitempty"`
	BaseFee      *hexutil.Big    `json:"baseFeePerGas,omitempty"`
}

// CallArgs is the transaction object of eth_call and its relatives.
type CallArgs struct {
	From       common.Address   `json:"from"`
	To         *common.Address  `json:"to,omitempty"`
	Gas        hexutil.Uint64   `json:"gas,omitempty"`
	Value      *hexutil.Big     `json:"value,omitempty"`
	Data       hexutil.Bytes    `json:"data"`
	AccessList types.AccessList `json:"accessList,omitempty"`

	// There is no gasPrice: Monad takes a call that has one for a legacy transaction, and drops its lists.
	MaxFee *hexutil.Big `json:"maxFeePerGas,omitempty"`
	MaxTip *hexutil.Big `json:"maxPriorityFeePerGas,omitempty"`

	Authorizations []types.SetCodeAuthorization `json:"authorizationList,omitempty"`
	BlobHashes     []common.Hash                `json:"blobVersionedHashes,omitempty"`
}

// Query is a call to a view function.
type Query struct {
	To   common.Address
	from common.Address
	gas  uint64
	keep int
	data string // not a slice, so that a query can be a map key
}

// NewQuery calls a function.
func NewQuery(to common.Address, signature string, arguments ...Argument) Query {
	return QueryOf(to, Calldata(signature, arguments...))
}

// QueryOf makes a query of calldata.
func QueryOf(to common.Address, calldata []byte) Query {
	return Query{to, Asker, QueryGas, maxAnswer, string(calldata)}
}

// selectors spares each verdict dozens of hashes of the same few signatures.
var selectors = newCache[string, [4]byte](1 << 8)

// Selector returns the four bytes that name a function.
func Selector(signature string) []byte {
	selector, ok := selectors.Get(signature)
	if !ok {
		selector = [4]byte(crypto.Keccak256([]byte(signature)))
		selectors.Add(signature, selector)
	}
	return selector[:]
}

// WithGas returns the query with another gas limit than QueryGas.
func (q Query) WithGas(gas uint64) Query {
	q.gas = gas
	return q
}

// From returns the query with another sender than Asker.
func (q Query) From(sender common.Address) Query {
	q.from = sender
	return q
}

// Keeping returns the query with another bound on the size of its answer.
func (q Query) Keeping(size int) Query {
	q.keep = size
	return q
}

// Args returns the query as a call.
func (q Query) Args() CallArgs {
	return CallArgs{From: q.from, To: &q.To, Gas: hexutil.Uint64(q.gas), Data: []byte(q.data)}
}

// Answer is what a query returned. It is empty if the call failed.
type Answer []byte

// Answer keeps the start of a successful call's output.
func (q Query) Answer(output []byte, succeeded bool) Answer {
	if !succeeded {
		return nil
	}
	return bytes.Clone(output[:min(len(output), q.keep)])
}

// Number reads the first word.
func (a Answer) Number() (n *big.Int, ok bool) {
	if len(a) < 32 {
		return new(big.Int), false
	}
	return new(big.Int).SetBytes(a[:32]), true
}

// Word returns the answer from its word i on.
func (a Answer) Word(i int) Answer { return a[min(32*i, len(a)):] }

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

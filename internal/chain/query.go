package chain

import (
	"bytes"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"
)

const (
	// QueryGas is ample for any honest view function, and bounds a hostile one.
	QueryGas = 1_000_000
	// defaultMaxAnswer bounds what a hostile contract can make us keep.
	defaultMaxAnswer = 512
)

// QuerySender is the sender of queries. It is neither the wallet nor the zero
// address, since a transparent proxy does not answer its own admin.
var QuerySender = common.BytesToAddress(crypto.Keccak256([]byte("clearwatch asker")))

// Query is a call to a view function.
type Query struct {
	To        common.Address
	from      common.Address
	gas       uint64
	maxAnswer int
	// data is a string and not a slice, so that a query can be a map key.
	data string
}

// NewQuery makes a query of a function and its arguments.
func NewQuery(to common.Address, signature string, arguments ...Argument) Query {
	return QueryOf(to, Calldata(signature, arguments...))
}

// QueryOf makes a query of calldata.
func QueryOf(to common.Address, calldata []byte) Query {
	return Query{To: to, from: QuerySender, gas: QueryGas, maxAnswer: defaultMaxAnswer, data: string(calldata)}
}

// WithGas returns the query with another gas limit than QueryGas.
func (q Query) WithGas(gas uint64) Query {
	q.gas = gas
	return q
}

// From returns the query with another sender than QuerySender.
func (q Query) From(sender common.Address) Query {
	q.from = sender
	return q
}

// Keeping returns the query with another bound on the size of its answer.
func (q Query) Keeping(size int) Query {
	q.maxAnswer = size
	return q
}

// isOrdinary reports whether the query has the usual sender and gas, so that the reader can put it.
func (q Query) isOrdinary() bool { return q.from == QuerySender && q.gas == QueryGas }

// Args returns the query as a call.
func (q Query) Args() CallArgs {
	return CallArgs{From: q.from, To: &q.To, Gas: hexutil.Uint64(q.gas), Data: []byte(q.data)}
}

// Answer keeps the start of a successful call's output.
func (q Query) Answer(output []byte, succeeded bool) Answer {
	if !succeeded {
		return nil
	}
	return bytes.Clone(output[:min(len(output), q.maxAnswer)])
}

package request

import (
	"errors"

	"github.com/ethereum/go-ethereum/core/types"

	"github.com/clearwatch/clearwatch/verdict"
)

var (
	rawNames   = []string{"rawTx", "rawTransaction", "signedRawTransaction", "serializedTransaction", "serialized"}
	toNames    = []string{"to", "target", "contractAddress"}
	dataNames  = []string{"data", "calldata", "input"}
	valueNames = []string{"value", "valueWei"}
)

var errCreation = errors.New("it is missing, and creating a contract is not supported yet")

func (p *parser) readTransaction(o *object) {
	if name, ok := o.find(unsupported...); ok {
		o.failf(name, "it is not supported yet, so the request was not judged")
	}
	if _, ok := o.find(rawNames...); ok {
		p.readRaw(o, rawNames...)
		return
	}
	s := &p.Subject
	s.Kind = verdict.Transaction
	to := optional(o, asAddress, toNames...)
	s.To = orZero(to)
	s.Data = orZero(optional(o, asBytes, dataNames...))
	s.Value = orZero(optional(o, asAmount, valueNames...))
	s.Nonce = optional(o, asUint64, "nonce")
	s.Gas = optional(o, asUint64, "gas", "gasLimit")
	s.GasPrice = optional(o, asAmount, "gasPrice")
	s.MaxFeePerGas = optional(o, asAmount, "maxFeePerGas")
	s.MaxPriorityFeePerGas = optional(o, asAmount, "maxPriorityFeePerGas")
	s.AccessList = each(o, "accessList", func(entry *object) types.AccessTuple {
		return types.AccessTuple{Address: required(entry, asAddress, "address"), StorageKeys: values(entry, "storageKeys", asHash)}
	})
	readType(o)
	p.checkFees(o)
	if to == nil {
		o.finish() // a misspelt "to" is the likelier cause
		o.fail("to", errCreation)
	}
}

// readType only checks the type: the fields that are given say all that it does.
func readType(o *object) {
	value, ok := o.take("type")
	if !ok {
		return
	}
	if name, _ := asString(value); name == "legacy" || name == "eip2930" || name == "eip1559" {
		return
	}
	if n, err := asUint64(value); err != nil || n > types.DynamicFeeTxType {
		o.failf("type", "only transaction types 0 to 2 are supported yet")
	}
}

func (p *parser) checkFees(o *object) {
	s := p.Subject
	if s.GasPrice != nil && (s.MaxFeePerGas != nil || s.MaxPriorityFeePerGas != nil) {
		o.failf("gasPrice", "it cannot go with maxFeePerGas or maxPriorityFeePerGas")
	}
	if s.MaxFeePerGas != nil && s.MaxPriorityFeePerGas != nil && s.MaxFeePerGas.Minus(*s.MaxPriorityFeePerGas).Sign() < 0 {
		o.failf("maxPriorityFeePerGas", "it is higher than maxFeePerGas")
	}
}

func (p *parser) readRaw(o *object, names ...string) {
	name, _ := o.find(names...)
	raw, err := DecodeRaw(required(o, asBytes, names...))
	switch {
	case err != nil:
		o.fail(name, err)
		return
	case raw.Type() > types.DynamicFeeTxType:
		o.failf(name, "transaction type %d is not supported yet", raw.Type())
		return
	case raw.To() == nil:
		o.failf(name, "it creates a contract, which is not supported yet")
		return
	case raw.Chain.BitLen() > exactBits || max(raw.Value().BitLen(), raw.GasFeeCap().BitLen(), raw.GasTipCap().BitLen()) > 256:
		o.failf(name, "its chain id, value or fee is out of range")
		return
	}
	p.nameChain(raw.Chain.Uint64())

	s := &p.Subject
	s.Kind, s.To, s.Data, s.Value = verdict.Transaction, *raw.To(), raw.Data(), verdict.NewAmount(raw.Value())
	s.Nonce, s.Gas, s.AccessList = new(raw.Nonce()), new(raw.Gas()), raw.AccessList()
	if raw.Type() < types.DynamicFeeTxType {
		s.GasPrice = new(verdict.NewAmount(raw.GasPrice()))
	} else {
		s.MaxFeePerGas, s.MaxPriorityFeePerGas = new(verdict.NewAmount(raw.GasFeeCap())), new(verdict.NewAmount(raw.GasTipCap()))
	}
	p.checkFees(o)
	if raw.From != nil {
		agree(o, "from", s.From, *raw.From)
		s.From, p.TxHash = raw.From, new(raw.Hash())
	}
	// Some clients send the main fields beside the serialized form.
	agree(o, "to", optional(o, asAddress, toNames...), s.To)
	agree(o, "data", optional(o, asBytes, dataNames...), []byte(s.Data))
	agree(o, "value", optional(o, asAmount, valueNames...), s.Value)
}

func agree[T any](o *object, name string, stated *T, serialized T) {
	if stated != nil && !same(*stated, serialized) {
		o.failf(name, "it disagrees with the serialized transaction")
	}
}

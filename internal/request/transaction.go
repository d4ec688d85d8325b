package request

import (
	"slices"

	"github.com/ethereum/go-ethereum/core/types"

	"github.com/clearwatch/clearwatch/verdict"
)

var (
	rawNames   = []string{"rawTx", "rawTransaction", "signedRawTransaction", "serializedTransaction", "serialized"}
	toNames    = []string{"to", "target", "contractAddress"}
	dataNames  = []string{"data", "calldata", "input"}
	valueNames = []string{"value", "valueWei", "ethValue"}                      // all in wei, as KaiSign has it
	typeNames  = []string{"legacy", "eip2930", "eip1559", "eip4844", "eip7702"} // as viem calls the types
)

func readCall(o *object) verdict.BatchCall {
	return verdict.BatchCall{
		To: optional(o, asAddress, toNames...), Data: orZero(optional(o, asBytes, dataNames...)), Value: orZero(optional(o, asAmount, valueNames...)),
	}
}

// checkTarget comes after all else is read, since a misspelt "to" is the likelier cause.
func checkTarget(o *object, call verdict.BatchCall) {
	if call.To == nil && len(call.Data) == 0 {
		o.finish()
		o.failf("to", "it is missing")
	}
}

func (p *parser) readTransaction(o *object) {
	if _, ok := o.find(rawNames...); ok {
		p.readRaw(o, rawNames...)
		return
	}
	tx := &verdict.Tx{
		BatchCall: readCall(o),
		Nonce:     optional(o, asUint64, "nonce"), Gas: optional(o, asUint64, "gas", "gasLimit"),
		GasPrice: optional(o, asAmount, "gasPrice"), MaxFeePerGas: optional(o, asAmount, "maxFeePerGas"),
		MaxPriorityFeePerGas: optional(o, asAmount, "maxPriorityFeePerGas"), MaxFeePerBlobGas: optional(o, asAmount, "maxFeePerBlobGas"),
		BlobHashes: values(o, "blobVersionedHashes", asHash),
		AccessList: each(o, "accessList", func(entry *object) types.AccessTuple {
			return types.AccessTuple{Address: required(entry, asAddress, "address"), StorageKeys: values(entry, "storageKeys", asHash)}
		}),
		AuthorizationList: each(o, "authorizationList", readAuthorization),
	}
	p.Subject.Kind, p.Subject.Tx = verdict.Transaction, tx
	readType(o, tx)
	checkTx(o, tx)
	checkTarget(o, tx.BatchCall)
}

// readType only checks the type: the fields that are given say all that it does.
func readType(o *object, tx *verdict.Tx) {
	value, ok := o.take("type")
	if !ok {
		return
	}
	n, err := asUint64(value)
	if name, _ := asString(value); slices.Contains(typeNames, name) {
		n, err = uint64(slices.Index(typeNames, name)), nil
	}
	switch {
	case err != nil || n > types.SetCodeTxType:
		o.failf("type", "it is not supported; types 0 to 4 are")
	case n < types.DynamicFeeTxType && (tx.MaxFeePerGas != nil || tx.MaxPriorityFeePerGas != nil), n == types.LegacyTxType && len(tx.AccessList) > 0,
		n != types.BlobTxType && len(tx.BlobHashes) > 0, n != types.SetCodeTxType && len(tx.AuthorizationList) > 0:
		o.failf("type", "a transaction of type %d cannot have all the fields that are given", n)
	}
}

func checkTx(o *object, tx *verdict.Tx) {
	switch {
	case tx.GasPrice != nil && (tx.MaxFeePerGas != nil || tx.MaxPriorityFeePerGas != nil):
		o.failf("gasPrice", "it cannot go with maxFeePerGas or maxPriorityFeePerGas")
	case tx.MaxFeePerGas != nil && tx.MaxPriorityFeePerGas != nil && tx.MaxFeePerGas.Cmp(*tx.MaxPriorityFeePerGas) < 0:
		o.failf("maxPriorityFeePerGas", "it is higher than maxFeePerGas")
	case tx.To == nil && len(tx.AuthorizationList)+len(tx.BlobHashes) > 0:
		o.failf("to", "it is missing, and a transaction with authorisations or blobs cannot create a contract")
	case len(tx.AuthorizationList) > MaxCalls:
		o.failf("authorizationList", "it is longer than the limit of %d", MaxCalls)
	}
}

func (p *parser) readRaw(o *object, names ...string) {
	name, _ := o.find(names...)
	raw, err := DecodeRaw(required(o, asBytes, names...))
	if err != nil {
		o.fail(name, err)
		return
	}
	if raw.Chain.BitLen() > exactBits || max(raw.Value().BitLen(), raw.GasFeeCap().BitLen(), raw.GasTipCap().BitLen()) > 256 {
		o.failf(name, "its chain id, value or fee is out of range")
		return
	}
	p.nameChain(raw.Chain.Uint64())

	tx := &verdict.Tx{
		BatchCall: verdict.BatchCall{To: raw.To(), Data: raw.Data(), Value: verdict.NewAmount(raw.Value())},
		Nonce:     new(raw.Nonce()), Gas: new(raw.Gas()), AccessList: raw.AccessList(), BlobHashes: raw.BlobHashes(),
	}
	if raw.Type() < types.DynamicFeeTxType {
		tx.GasPrice = new(verdict.NewAmount(raw.GasPrice()))
	} else {
		tx.MaxFeePerGas, tx.MaxPriorityFeePerGas = new(verdict.NewAmount(raw.GasFeeCap())), new(verdict.NewAmount(raw.GasTipCap()))
	}
	if raw.Type() == types.BlobTxType {
		tx.MaxFeePerBlobGas = new(verdict.NewAmount(raw.BlobGasFeeCap()))
	}
	for _, signed := range raw.SetCodeAuthorizations()[:min(len(raw.SetCodeAuthorizations()), MaxCalls+1)] {
		authorization, err := authorizationOf(signed)
		if err != nil {
			o.fail(name, err)
		}
		tx.AuthorizationList = append(tx.AuthorizationList, authorization)
	}
	p.Subject.Kind, p.Subject.Tx = verdict.Transaction, tx
	p.SigningHash = new(raw.signer().Hash(raw.Transaction))
	checkTx(o, tx)
	if raw.From != nil {
		agree(o, "from", p.Subject.From, *raw.From)
		p.Subject.From, p.TxHash = raw.From, new(raw.Hash())
	}
	// Some clients send the main fields beside the serialized form.
	agree(o, "to", optional(o, asAddress, toNames...), orZero(tx.To))
	agree(o, "data", optional(o, asBytes, dataNames...), []byte(tx.Data))
	agree(o, "value", optional(o, asAmount, valueNames...), tx.Value)
}

func agree[T any](o *object, name string, stated *T, serialized T) {
	if stated != nil && !same(*stated, serialized) {
		o.failf(name, "it disagrees with the serialized transaction")
	}
}

// readCalls reads an EIP-5792 batch. Whether it is atomic changes nothing here,
// as it is judged on all its calls succeeding.
func (p *parser) readCalls(o *object) {
	o.take("version")
	o.take("id")
	o.take("atomicRequired")
	p.Subject.Kind = verdict.Batch
	p.Subject.Calls = each(o, "calls", func(entry *object) verdict.BatchCall {
		p.readParties(entry)
		refuseCapabilities(entry)
		call := readCall(entry)
		checkTarget(entry, call)
		return call
	})
	refuseCapabilities(o)
	if n := len(p.Subject.Calls); n == 0 || n > MaxCalls {
		o.failf("calls", "there are %d, and the limit is 1 to %d", n, MaxCalls)
	}
}

// refuseCapabilities stops at an extension, since one can add a payment of its own.
func refuseCapabilities(o *object) {
	if _, ok := o.find("capabilities"); !ok {
		return
	}
	for name := range o.child("capabilities").members {
		o.failf("capabilities."+fieldName(name), "it is not supported; ask about the user operation that the wallet makes of the batch")
	}
}

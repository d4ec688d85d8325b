package request

import (
	"slices"

	"github.com/ethereum/go-ethereum/core/types"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/clearwatch/clearwatch/verdict"
)

var (
	rawNames  = []string{"rawTx", "rawTransaction", "raw_transaction", "signedRawTransaction", "serializedTransaction", "serialized"}
	toNames   = []string{"to", "target", "contractAddress"}
	dataNames = []string{"data", "calldata", "input"}
	// All of valueNames are in wei, as KaiSign has it.
	valueNames = []string{"value", "valueWei", "ethValue"}
	// typeNames are what viem calls the types of transaction, in the order of their numbers.
	typeNames = []string{"legacy", "eip2930", "eip1559", "eip4844", "eip7702"}
)

func readCall(obj *object) verdict.BatchCall {
	// web3.py gives a creation empty bytes as its target.
	if string(obj.members["to"]) == `"0x"` {
		obj.drop("to")
	}
	return verdict.BatchCall{
		To:    optional(obj, asAddress, toNames...),
		Data:  orZero(optional(obj, asBytes, dataNames...)),
		Value: orZero(optional(obj, asAmount, valueNames...)),
	}
}

// checkTarget refuses a call with neither a target nor data. It must come after all else is read:
// it reports an unknown member first, since a misspelt "to" is the likelier cause.
func checkTarget(obj *object, call verdict.BatchCall) {
	if call.To == nil && len(call.Data) == 0 {
		obj.finish()
		obj.failf("to", "it is missing")
	}
}

func (p *parser) readTransaction(obj *object) {
	p.readAccount(obj)
	if obj.has(rawNames...) {
		p.readSerialized(obj, rawNames...)
		return
	}
	v, _ := asUint64(obj.members["v"])
	signature := readSignature(obj)
	// Until a legacy transaction is signed, its v can stand for its chain.
	if signature == nil && v != 0 {
		obj.failf("v", "it is given without r and s; leave it out, and give chainId")
	}
	tx := readTxFields(obj)
	txType := readType(obj, tx)
	if signature != nil {
		p.readSigned(obj, tx, txType, *signature)
		return
	}
	p.Subject.Kind = verdict.Transaction
	p.Subject.Tx = tx
	checkTx(obj, tx)
	checkTarget(obj, tx.BatchCall)
}

func readTxFields(obj *object) *verdict.Tx {
	return &verdict.Tx{
		BatchCall:            readCall(obj),
		Nonce:                optional(obj, asUint64, "nonce"),
		Gas:                  optional(obj, asUint64, "gas", "gasLimit"),
		GasPrice:             optional(obj, asAmount, "gasPrice"),
		MaxFeePerGas:         optional(obj, asAmount, "maxFeePerGas"),
		MaxPriorityFeePerGas: optional(obj, asAmount, "maxPriorityFeePerGas"),
		MaxFeePerBlobGas:     optional(obj, asAmount, "maxFeePerBlobGas"),
		BlobHashes:           valueList(obj, "blobVersionedHashes", asHash),
		AccessList:           objectList(obj, "accessList", readAccessTuple),
		AuthorizationList:    objectList(obj, "authorizationList", readCarriedAuthorization),
	}
}

func readAccessTuple(entry *object) types.AccessTuple {
	return types.AccessTuple{
		Address:     required(entry, asAddress, "address"),
		StorageKeys: valueList(entry, "storageKeys", asHash),
	}
}

// readType returns the stated type, which it checks against the other fields, or else the first that they fit.
func readType(obj *object, tx *verdict.Tx) uint64 {
	value, ok := obj.take("type")
	if !ok {
		return firstFittingType(tx)
	}
	txType, err := asTxType(value)
	switch {
	case err != nil || txType > types.SetCodeTxType:
		obj.failf("type", "it is not supported; types 0 to 4 are")
	case !fitsType(tx, txType):
		obj.failf("type", "a transaction of type %d cannot have all the fields that are given", txType)
	case txType == types.SetCodeTxType && len(tx.AuthorizationList) == 0:
		// The JSON of an ethers 6 Transaction leaves out this list and the next, although they are signed.
		obj.failf("authorizationList", "it is missing from a transaction of type 4; give it, or the serialized transaction")
	case txType == types.BlobTxType && len(tx.BlobHashes) == 0:
		obj.failf("blobVersionedHashes", "it is missing from a transaction of type 3; give it, or the serialized transaction")
	}
	return txType
}

func firstFittingType(tx *verdict.Tx) uint64 {
	txType := uint64(types.LegacyTxType)
	for txType < types.SetCodeTxType && !fitsType(tx, txType) {
		txType++
	}
	return txType
}

// asTxType reads the number of a type, or one of typeNames.
func asTxType(value jsontext.Value) (uint64, error) {
	name, _ := asString(value)
	if index := slices.Index(typeNames, name); index >= 0 {
		return uint64(index), nil
	}
	return asUint64(value)
}

// fitsType reports whether a transaction of the given type can have all the fields that tx has.
func fitsType(tx *verdict.Tx, txType uint64) bool {
	switch {
	case hasDynamicFee(tx) && txType < types.DynamicFeeTxType:
		return false
	case len(tx.AccessList) > 0 && txType == types.LegacyTxType:
		return false
	case len(tx.BlobHashes) > 0 && txType != types.BlobTxType:
		return false
	case len(tx.AuthorizationList) > 0 && txType != types.SetCodeTxType:
		return false
	default:
		return true
	}
}

func hasDynamicFee(tx *verdict.Tx) bool {
	return tx.MaxFeePerGas != nil || tx.MaxPriorityFeePerGas != nil
}

// checkTx refuses fields that cannot go together, and too many authorisations.
func checkTx(obj *object, tx *verdict.Tx) {
	hasBothFees := tx.MaxFeePerGas != nil && tx.MaxPriorityFeePerGas != nil
	needsTarget := len(tx.AuthorizationList) > 0 || len(tx.BlobHashes) > 0
	switch {
	case tx.GasPrice != nil && hasDynamicFee(tx):
		obj.failf("gasPrice", "it cannot go with maxFeePerGas or maxPriorityFeePerGas")
	case hasBothFees && tx.MaxFeePerGas.Cmp(*tx.MaxPriorityFeePerGas) < 0:
		obj.failf("maxPriorityFeePerGas", "it is higher than maxFeePerGas")
	case needsTarget && tx.To == nil:
		obj.failf("to", "it is missing, and a transaction with authorisations or blobs cannot create a contract")
	case len(tx.AuthorizationList) > MaxCalls:
		obj.failf("authorizationList", "it is longer than the limit of %d", MaxCalls)
	}
}

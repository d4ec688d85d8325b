package request

import (
	"bytes"
	"math"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/internal/chain/userop"
	"github.com/clearwatch/clearwatch/verdict"
	"github.com/clearwatch/clearwatch/verdict/digest"
)

func (p *parser) readUserOperation(obj *object, entryPoint common.Address) {
	// The hash does not cover the signature, so it is not kept.
	obj.take("signature")
	p.Subject.Kind = verdict.UserOp
	p.Subject.UserOperation = readOperation(obj, entryPoint)
}

// readOperation reads the form of EntryPoint 0.6, or the packed or unpacked form of later ones.
func readOperation(obj *object, entryPoint common.Address) *verdict.UserOperation {
	op := &verdict.UserOperation{
		EntryPoint:         entryPoint,
		Sender:             required(obj, asAddress, "sender"),
		Nonce:              required(obj, asOperationNonce, "nonce"),
		CallData:           required(obj, asBytes, "callData"),
		PreVerificationGas: required(obj, asGas, "preVerificationGas"),
		InitCode:           readInitCode(obj),
		PaymasterAndData:   readPaymaster(obj),
	}
	op.VerificationGasLimit, op.CallGasLimit = readPair(obj, "accountGasLimits", "verificationGasLimit", "callGasLimit")
	op.MaxPriorityFeePerGas, op.MaxFeePerGas = readPair(obj, "gasFees", "maxPriorityFeePerGas", "maxFeePerGas")
	if name, ok := obj.find("eip7702Auth", "authorization"); ok {
		inner := obj.child(name)
		op.Authorization = new(readAuthorization(inner))
		inner.finish()
	}
	factory, _ := userop.Op{UserOperation: op}.Factory()
	if factory == userop.Marker7702 && op.Authorization == nil {
		obj.failf("eip7702Auth", "it is missing, and with the factory 0x7702 the hash covers its address")
	}
	obj.finish()
	return op
}

// readPair reads two numbers that are given either packed in one word, or each in a member of its own.
func readPair(obj *object, packedName, highName, lowName string) (high, low verdict.Amount) {
	packed := optional(obj, asHash, packedName)
	if packed == nil {
		return required(obj, asGas, highName), required(obj, asGas, lowName)
	}
	return splitPair(packed[:])
}

// splitPair returns the two numbers of 128 bits that a word holds.
func splitPair(word []byte) (high, low verdict.Amount) {
	high = verdict.NewAmount(new(big.Int).SetBytes(word[:16]))
	low = verdict.NewAmount(new(big.Int).SetBytes(word[16:32]))
	return high, low
}

func readInitCode(obj *object) []byte {
	if !obj.has("factory") {
		return readAddressAndData(obj, "initCode", "factoryData")
	}
	data := orZero(optional(obj, asBytes, "factoryData"))
	// The marker of a delegated key may be given short, and is then no valid address.
	factory, _ := asString(obj.members["factory"])
	if factory == "0x7702" {
		obj.take("factory")
		return slices.Concat(userop.Marker7702[:], data)
	}
	return slices.Concat(required(obj, asAddress, "factory").Bytes(), data)
}

func readPaymaster(obj *object) []byte {
	verificationLimit := readHalfWord(obj, "paymasterVerificationGasLimit")
	postOpLimit := readHalfWord(obj, "paymasterPostOpGasLimit")
	paymaster := optional(obj, asAddress, "paymaster")
	if paymaster == nil {
		return readAddressAndData(obj, "paymasterAndData", "paymasterData")
	}
	data := orZero(optional(obj, asBytes, "paymasterData"))
	signature := orZero(optional(obj, asBytes, "paymasterSignature"))
	if len(signature) > math.MaxUint16 {
		obj.failf("paymasterSignature", "it is longer than the limit of %d bytes", math.MaxUint16)
	}
	return digest.WithPaymasterSignature(slices.Concat(paymaster[:], verificationLimit, postOpLimit, data), signature)
}

// readHalfWord reads an optional gas limit as the 16 bytes that the packed form gives it.
func readHalfWord(obj *object, name string) []byte {
	limit := orZero(optional(obj, asGas, name))
	return common.LeftPadBytes(limit.Big().Bytes(), 16)
}

// readAddressAndData reads bytes that are empty or start with an address. The
// unpacked form's data means nothing without its address.
func readAddressAndData(obj *object, name, unpackedData string) []byte {
	if len(orZero(optional(obj, asBytes, unpackedData))) > 0 {
		obj.failf(unpackedData, "it is given without its address")
	}
	packed := orZero(optional(obj, asBytes, name))
	isShort := len(packed) > 0 && len(packed) < common.AddressLength
	isShortMarker := len(packed) >= 2 && bytes.HasPrefix(userop.Marker7702[:], packed)
	if isShort && !isShortMarker {
		obj.failf(name, "it is too short to start with an address")
	}
	return packed
}

// HoldsForSigner reports whether a run of an operation, with its EIP-7702 authorisation applied, shows what a signer's signature allows.
// The authorisation applies only if the sender is a key. Otherwise the sender may be a contract that is not deployed yet,
// and its owner's signature would be good for a run on that contract's code.
func HoldsForSigner(op *verdict.UserOperation, signer common.Address) bool {
	if op.Authorization == nil || signer == op.Sender {
		return true
	}
	authority := op.Authorization.Signer
	return authority != nil && *authority == op.Sender
}

// UserOperationOf takes an operation, packed or not, from a decoded message or call.
func UserOperationOf(entryPoint common.Address, fields abi.Value) *verdict.UserOperation {
	op := &verdict.UserOperation{
		EntryPoint:         entryPoint,
		Sender:             fields.Field("sender").Address(),
		Nonce:              amountField(fields, "nonce"),
		InitCode:           fields.Field("initCode").Bytes(),
		CallData:           fields.Field("callData").Bytes(),
		PreVerificationGas: amountField(fields, "preVerificationGas"),
		PaymasterAndData:   fields.Field("paymasterAndData").Bytes(),
	}
	op.VerificationGasLimit, op.CallGasLimit = pairField(fields, "accountGasLimits", "verificationGasLimit", "callGasLimit")
	op.MaxPriorityFeePerGas, op.MaxFeePerGas = pairField(fields, "gasFees", "maxPriorityFeePerGas", "maxFeePerGas")
	return op
}

// pairField does for a decoded message or call what readPair does for JSON.
func pairField(fields abi.Value, packedName, highName, lowName string) (high, low verdict.Amount) {
	if word := fields.Field(packedName); word.Valid() {
		return splitPair(word.Bytes())
	}
	return amountField(fields, highName), amountField(fields, lowName)
}

func amountField(fields abi.Value, name string) verdict.Amount {
	return verdict.NewAmount(fields.Field(name).Big())
}

package request

import (
	"bytes"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/internal/chain/userop"
	"github.com/clearwatch/clearwatch/verdict"
)

// readUserOperation reads the form of EntryPoint 0.6, or the packed or unpacked
// form of later ones.
func (p *parser) readUserOperation(o *object, entryPoint common.Address) {
	o.take("signature") // the hash does not cover it
	op := &verdict.UserOperation{
		EntryPoint: entryPoint, Sender: required(o, asAddress, "sender"), Nonce: required(o, asAmount, "nonce"),
		CallData: required(o, asBytes, "callData"), PreVerificationGas: required(o, asGas, "preVerificationGas"),
		InitCode: readInitCode(o), PaymasterAndData: readPaymaster(o),
	}
	op.VerificationGasLimit, op.CallGasLimit = readPair(o, "accountGasLimits", "verificationGasLimit", "callGasLimit")
	op.MaxPriorityFeePerGas, op.MaxFeePerGas = readPair(o, "gasFees", "maxPriorityFeePerGas", "maxFeePerGas")
	if name, ok := o.find("eip7702Auth", "authorization"); ok {
		inner := o.child(name)
		op.Authorization = new(readAuthorization(inner))
		inner.finish()
	}
	if factory, _ := (userop.Op{UserOperation: op}).Factory(); factory == userop.Marker7702 && op.Authorization == nil {
		o.failf("eip7702Auth", "it is missing, and with the factory 0x7702 the hash covers its address")
	}
	o.finish()
	p.Subject.Kind, p.Subject.UserOperation = verdict.UserOp, op
}

func readPair(o *object, packedName, highName, lowName string) (high, low verdict.Amount) {
	packed := optional(o, asHash, packedName)
	if packed == nil {
		return required(o, asGas, highName), required(o, asGas, lowName)
	}
	return verdict.NewAmount(new(big.Int).SetBytes(packed[:16])), verdict.NewAmount(new(big.Int).SetBytes(packed[16:]))
}

func readInitCode(o *object) []byte {
	if _, ok := o.find("factory"); !ok {
		return packedWithAddress(o, "initCode", "factoryData")
	}
	data := orZero(optional(o, asBytes, "factoryData"))
	if text, _ := asString(o.members["factory"]); text == "0x7702" {
		o.take("factory")
		return slices.Concat(userop.Marker7702[:], data)
	}
	return slices.Concat(required(o, asAddress, "factory").Bytes(), data)
}

func readPaymaster(o *object) []byte {
	limit := func(name string) []byte {
		return common.LeftPadBytes(orZero(optional(o, asGas, name)).Big().Bytes(), 16)
	}
	limits := slices.Concat(limit("paymasterVerificationGasLimit"), limit("paymasterPostOpGasLimit"))
	paymaster := optional(o, asAddress, "paymaster")
	if paymaster == nil {
		return packedWithAddress(o, "paymasterAndData", "paymasterData")
	}
	return slices.Concat(paymaster[:], limits, orZero(optional(o, asBytes, "paymasterData")))
}

// packedWithAddress reads bytes that are empty or start with an address. The
// unpacked form's data means nothing without its address.
func packedWithAddress(o *object, name, unpackedData string) []byte {
	if len(orZero(optional(o, asBytes, unpackedData))) > 0 {
		o.failf(unpackedData, "it is given without its address")
	}
	packed := orZero(optional(o, asBytes, name))
	if n := len(packed); n > 0 && n < common.AddressLength && !bytes.Equal(packed, userop.Marker7702[:max(n, 2)]) {
		o.failf(name, "it is too short to start with an address")
	}
	return packed
}

// UserOperationOf takes an operation, packed or not, from a decoded message or call.
func UserOperationOf(entryPoint common.Address, v abi.Value) *verdict.UserOperation {
	amountOf := func(v abi.Value) verdict.Amount { return verdict.NewAmount(v.Big()) }
	half := func(packed string, i int, unpacked string) verdict.Amount {
		if word := v.Field(packed); word.Valid() {
			return verdict.NewAmount(new(big.Int).SetBytes(word.Bytes()[16*i:][:16]))
		}
		return amountOf(v.Field(unpacked))
	}
	return &verdict.UserOperation{
		EntryPoint: entryPoint, Sender: v.Field("sender").Address(), Nonce: amountOf(v.Field("nonce")),
		InitCode: v.Field("initCode").Bytes(), CallData: v.Field("callData").Bytes(), PaymasterAndData: v.Field("paymasterAndData").Bytes(),
		VerificationGasLimit: half("accountGasLimits", 0, "verificationGasLimit"), CallGasLimit: half("accountGasLimits", 1, "callGasLimit"),
		MaxPriorityFeePerGas: half("gasFees", 0, "maxPriorityFeePerGas"), MaxFeePerGas: half("gasFees", 1, "maxFeePerGas"),
		PreVerificationGas: amountOf(v.Field("preVerificationGas")),
	}
}

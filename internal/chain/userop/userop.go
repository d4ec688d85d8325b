// Package userop hashes and encodes ERC-4337 operations, for EntryPoint 0.6 to 0.8.
package userop

import (
	"bytes"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

// The versions, which are also the roles of the canonical EntryPoints.
const (
	V06 chain.Role = "entrypoint-0.6"
	V07 chain.Role = "entrypoint-0.7"
	V08 chain.Role = "entrypoint-0.8"
)

// IsEntryPoint reports whether an address is a canonical EntryPoint.
func IsEntryPoint(network *chain.Network, address common.Address) bool {
	return slices.Contains(Versions, network.Canonical(address).Role)
}

// VersionAt returns the version of a canonical EntryPoint, or "" for any other address.
func VersionAt(network *chain.Network, address common.Address) chain.Role {
	if !IsEntryPoint(network, address) {
		return ""
	}
	return network.Canonical(address).Role
}

// Versions lists the EntryPoints that are understood.
var Versions = []chain.Role{V06, V07, V08}

// Type is the EIP-712 type of an operation, from EntryPoint 0.8 on.
const Type = "PackedUserOperation(address sender,uint256 nonce,bytes initCode,bytes callData," +
	"bytes32 accountGasLimits,uint256 preVerificationGas,bytes32 gasFees,bytes paymasterAndData)"

// Marker7702 stands in the place of a factory when the sender is a delegated EOA.
var Marker7702 = common.Address{0x77, 0x02}

// Op is an operation, and the version of its EntryPoint.
type Op struct {
	*verdict.UserOperation
	Version chain.Role
}

func hashOf(data ...[]byte) chain.Word { return crypto.Keccak256(data...) }

// fields lays the operation out as its EntryPoint does, with the given form of its three byte strings.
func (op Op) fields(initCode, callData, paymaster chain.Argument) []chain.Argument {
	number := func(a verdict.Amount) chain.Word { return chain.NumberWord(a.Big()) }
	pair := func(high, low verdict.Amount) chain.Word { return slices.Concat(number(high)[16:], number(low)[16:]) }
	fields := []chain.Argument{chain.AddressWord(op.Sender), number(op.Nonce), initCode, callData}
	if op.Version == V06 {
		return append(fields, number(op.CallGasLimit), number(op.VerificationGasLimit), number(op.PreVerificationGas),
			number(op.MaxFeePerGas), number(op.MaxPriorityFeePerGas), paymaster)
	}
	return append(fields, pair(op.VerificationGasLimit, op.CallGasLimit), number(op.PreVerificationGas),
		pair(op.MaxPriorityFeePerGas, op.MaxFeePerGas), paymaster)
}

// Hash returns the userOpHash.
func (op Op) Hash(chainID uint64) common.Hash {
	initCode, id := hashOf(op.InitCode), chain.NumberWord(new(big.Int).SetUint64(chainID))
	if op.Version != V08 {
		inner := chain.Encode(op.fields(initCode, hashOf(op.CallData), hashOf(op.PaymasterAndData))...)
		return crypto.Keccak256Hash(chain.Encode(hashOf(inner), chain.AddressWord(op.EntryPoint), id))
	}
	if factory, data := op.Factory(); factory == Marker7702 && op.Authorization != nil {
		initCode = hashOf(op.Authorization.Address[:], data)
	}
	domain := hashOf(hashOf([]byte("EIP712Domain(string name,string version,uint256 chainId,address verifyingContract)")),
		hashOf([]byte("ERC4337")), hashOf([]byte("1")), id, chain.AddressWord(op.EntryPoint))
	message := hashOf(hashOf([]byte(Type)), chain.Encode(op.fields(initCode, hashOf(op.CallData), hashOf(op.PaymasterAndData))...))
	return crypto.Keccak256Hash([]byte{0x19, 0x01}, domain, message)
}

// Factory splits the init code. The address is zero if there is none.
func (op Op) Factory() (factory common.Address, data []byte) { return split(op.InitCode) }

// Paymaster returns who pays the fee, or the zero address if the sender does.
func (op Op) Paymaster() common.Address {
	paymaster, _ := split(op.PaymasterAndData)
	return paymaster
}

func split(packed []byte) (address common.Address, rest []byte) {
	return address, packed[copy(address[:], packed):]
}

// MaxGas returns the most gas that the operation can be charged for.
func (op Op) MaxGas() verdict.Amount {
	gas := op.CallGasLimit.Plus(op.VerificationGasLimit).Plus(op.PreVerificationGas)
	switch paymaster, data := split(op.PaymasterAndData); {
	case paymaster == common.Address{}:
		return gas
	case op.Version == V06:
		return gas.Plus(op.VerificationGasLimit.Share(2, 1)) // which also bounds the paymaster's two calls
	default:
		limits := common.RightPadBytes(data, 32)
		return gas.Plus(verdict.NewAmount(new(big.Int).SetBytes(limits[:16]))).Plus(verdict.NewAmount(new(big.Int).SetBytes(limits[16:32])))
	}
}

// call encodes a function whose first parameter is the operation, with no signature.
func (op Op) call(name, moreTypes string, more ...chain.Argument) []byte {
	tuple := "(address,uint256,bytes,bytes,bytes32,uint256,bytes32,bytes,bytes)"
	if op.Version == V06 {
		tuple = "(address,uint256,bytes,bytes,uint256,uint256,uint256,uint256,uint256,bytes,bytes)"
	}
	fields := op.fields(chain.BytesOf(op.InitCode), chain.BytesOf(op.CallData), chain.BytesOf(op.PaymasterAndData))
	encoded := chain.Dynamic(chain.Encode(append(fields, chain.BytesOf(nil))...))
	return chain.Calldata(name+"("+tuple+moreTypes+")", append([]chain.Argument{encoded}, more...)...)
}

// HashQuery asks the EntryPoint for the operation's hash.
func (op Op) HashQuery() chain.Query {
	return chain.QueryOf(op.EntryPoint, op.call("getUserOpHash", ""))
}

// Execution returns what the EntryPoint calls the sender with.
func (op Op) Execution(hash common.Hash) []byte {
	if wrapped := op.call("executeUserOp", ",bytes32", chain.HashWord(hash)); op.Version != V06 && bytes.HasPrefix(op.CallData, wrapped[:4]) {
		return wrapped
	}
	return op.CallData
}

// PaymasterCheck returns what the EntryPoint calls the paymaster with before the operation.
func (op Op) PaymasterCheck(hash common.Hash) []byte {
	return op.call("validatePaymasterUserOp", ",bytes32,uint256", chain.HashWord(hash), op.maxCost())
}

// PaymasterCharge returns what the EntryPoint calls it with afterwards, at the highest cost.
func (op Op) PaymasterCharge(context []byte) []byte {
	succeeded := chain.NumberWord(new(big.Int))
	if op.Version == V06 {
		return chain.Calldata("postOp(uint8,bytes,uint256)", succeeded, chain.BytesOf(context), op.maxCost())
	}
	return chain.Calldata("postOp(uint8,bytes,uint256,uint256)", succeeded, chain.BytesOf(context), op.maxCost(), chain.NumberWord(op.MaxFeePerGas.Big()))
}

func (op Op) maxCost() chain.Word { return chain.NumberWord(op.MaxGas().Times(op.MaxFeePerGas).Big()) }

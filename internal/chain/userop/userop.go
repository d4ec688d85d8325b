// Package userop encodes ERC-4337 operations, for EntryPoint 0.6 to 0.9.
package userop

import (
	"math/big"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
	"github.com/clearwatch/clearwatch/verdict/digest"
)

// These versions are also the roles of the canonical EntryPoints.
const (
	V06 chain.Role = "entrypoint-0.6"
	V07 chain.Role = "entrypoint-0.7"
	V08 chain.Role = "entrypoint-0.8"
	V09 chain.Role = "entrypoint-0.9"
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
var Versions = []chain.Role{V06, V07, V08, V09}

// Type is the EIP-712 type of an operation, from EntryPoint 0.8 on.
const Type = digest.UserOperationType

// Marker7702 stands in the place of a factory when the sender is a delegated EOA.
var Marker7702 = digest.Marker7702

// Op is an operation, and the version of its EntryPoint.
type Op struct {
	*verdict.UserOperation
	Version chain.Role
}

func number(amount verdict.Amount) chain.Word { return chain.NumberWord(amount.Big()) }

// Release returns the version that an EntryPoint's role names.
func Release(role chain.Role) digest.EntryPointVersion {
	return digest.EntryPointVersion(strings.TrimPrefix(string(role), "entrypoint-"))
}

// Hash returns the userOpHash.
func (op Op) Hash(chainID uint64) common.Hash {
	return digest.UserOperation(chainID, Release(op.Version), op.UserOperation)
}

// Factory splits the init code. The address is zero if there is none.
func (op Op) Factory() (factory common.Address, data []byte) { return cutAddress(op.InitCode) }

// Paymaster returns who pays the fee, or the zero address if the sender does.
func (op Op) Paymaster() common.Address {
	paymaster, _ := cutAddress(op.PaymasterAndData)
	return paymaster
}

// cutAddress splits off the address that the bytes start with. One that is cut short is filled up with zeros.
func cutAddress(packed []byte) (address common.Address, rest []byte) {
	copied := copy(address[:], packed)
	return address, packed[copied:]
}

// MaxGas returns the most gas that the operation can be charged for.
func (op Op) MaxGas() verdict.Amount {
	gas := op.CallGasLimit.Plus(op.VerificationGasLimit).Plus(op.PreVerificationGas)
	paymaster, data := cutAddress(op.PaymasterAndData)
	if op.Version == V06 && paymaster == (common.Address{}) {
		return gas
	}
	if op.Version == V06 {
		// The verification limit also bounds each of the paymaster's two calls.
		return gas.Plus(op.VerificationGasLimit.Times(verdict.AmountOf(2)))
	}
	// The paymaster's limits count even after the zero address. Version 0.7 then charges them to the account.
	limits := common.RightPadBytes(data, 32)
	verificationLimit := verdict.NewAmount(new(big.Int).SetBytes(limits[:16]))
	postOpLimit := verdict.NewAmount(new(big.Int).SetBytes(limits[16:32]))
	return gas.Plus(verificationLimit).Plus(postOpLimit)
}

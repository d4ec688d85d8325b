package userop

import (
	"math/big"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/clearwatch/clearwatch/verdict"
	"github.com/clearwatch/clearwatch/verdict/digest"
)

// members is a JSON object.
type members = map[string]any

// IsUnpackable reports whether the operation has a form that a bundler takes. From
// version 0.7 on, that needs a paymaster's address to be followed by its two gas limits.
func (op Op) IsUnpackable() bool {
	const paymasterHeadSize = common.AddressLength + 16 + 16
	return op.Version == V06 || len(op.PaymasterAndData) == 0 || len(op.PaymasterAndData) >= paymasterHeadSize
}

// RPC returns the operation as the JSON object that ERC-7769 gives its version. The operation must be unpackable.
func (op Op) RPC(signature hexutil.Bytes) map[string]any {
	object := members{
		"sender":               op.Sender,
		"nonce":                quantity(op.Nonce),
		"callData":             op.CallData,
		"callGasLimit":         quantity(op.CallGasLimit),
		"verificationGasLimit": quantity(op.VerificationGasLimit),
		"preVerificationGas":   quantity(op.PreVerificationGas),
		"maxFeePerGas":         quantity(op.MaxFeePerGas),
		"maxPriorityFeePerGas": quantity(op.MaxPriorityFeePerGas),
	}
	// A paymaster is asked about an operation that has no signature yet.
	if signature != nil {
		object["signature"] = signature
	}
	if op.Authorization != nil {
		object["eip7702Auth"] = AuthorizationRPC(*op.Authorization)
	}
	if op.Version == V06 {
		object["initCode"] = op.InitCode
		object["paymasterAndData"] = op.PaymasterAndData
		return object
	}
	op.unpackFactory(object)
	op.unpackPaymaster(object)
	return object
}

func (op Op) unpackFactory(object members) {
	if len(op.InitCode) == 0 {
		return
	}
	factory, data := op.Factory()
	object["factory"] = factory
	object["factoryData"] = hexutil.Bytes(data)
	if factory == Marker7702 {
		object["factory"] = "0x7702"
	}
}

func (op Op) unpackPaymaster(object members) {
	if len(op.PaymasterAndData) == 0 {
		return
	}
	packed := op.PaymasterAndData
	var signature []byte
	if op.Version == V09 {
		packed, signature = digest.CutPaymasterSignature(packed)
	}
	paymaster, rest := cutAddress(packed)
	object["paymaster"] = paymaster
	object["paymasterVerificationGasLimit"] = (*hexutil.Big)(new(big.Int).SetBytes(rest[:16]))
	object["paymasterPostOpGasLimit"] = (*hexutil.Big)(new(big.Int).SetBytes(rest[16:32]))
	object["paymasterData"] = hexutil.Bytes(rest[32:])
	if signature != nil {
		object["paymasterSignature"] = hexutil.Bytes(signature)
	}
}

// AuthorizationRPC returns a signed EIP-7702 authorisation as the JSON object that nodes and bundlers take.
func AuthorizationRPC(authorization verdict.Authorization) map[string]any {
	signature := common.RightPadBytes(authorization.Signature, crypto.SignatureLength)
	return members{
		"chainId": hexutil.Uint64(authorization.ChainID),
		"address": authorization.Address,
		"nonce":   hexutil.Uint64(authorization.Nonce),
		"r":       (*hexutil.Big)(new(big.Int).SetBytes(signature[:32])),
		"s":       (*hexutil.Big)(new(big.Int).SetBytes(signature[32:64])),
		"yParity": hexutil.Uint64(signature[64]),
	}
}

func quantity(amount verdict.Amount) *hexutil.Big { return (*hexutil.Big)(amount.Big()) }

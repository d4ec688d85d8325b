// Package safe knows the Safe contracts: their hashes, their storage, and which
// code is official.
package safe

import (
	"math/big"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
	"github.com/clearwatch/clearwatch/verdict/digest"
)

// TxType is the EIP-712 type of a Safe transaction.
const TxType = digest.SafeTxType

// Version is a release, such as 1.4.1.
type Version = digest.SafeVersion

// Latest stands in where the chain cannot be asked.
const Latest = digest.LatestSafe

// Execution returns the call that executes tx for owners who have approved its
// hash. They must be in ascending order.
func Execution(tx *verdict.SafeTx, approvers []common.Address) []byte {
	// The signature of an owner who has approved the hash has the owner as r, zero as s, and this as v.
	const approvedHash = 1
	var signatures []byte
	for _, owner := range approvers {
		signatures = append(signatures, chain.AddressWord(owner)...)
		signatures = append(signatures, chain.HashWord(common.Hash{})...)
		signatures = append(signatures, approvedHash)
	}
	return chain.Calldata("execTransaction(address,uint256,bytes,uint8,uint256,uint256,uint256,address,address,bytes)",
		chain.AddressWord(tx.To),
		chain.NumberWord(tx.Value.Big()),
		chain.BytesOf(tx.Data),
		chain.NumberWord(big.NewInt(int64(tx.Operation))),
		chain.NumberWord(tx.SafeTxGas.Big()),
		chain.NumberWord(tx.BaseGas.Big()),
		chain.NumberWord(tx.GasPrice.Big()),
		chain.AddressWord(tx.GasToken),
		chain.AddressWord(tx.RefundReceiver),
		chain.BytesOf(signatures),
	)
}

// OperationTypes are the EIP-712 types in which owners sign a user operation, for versions 0.2 and 0.3 of the ERC-4337 module.
var OperationTypes = []string{
	"SafeOp(address safe,uint256 nonce,bytes initCode,bytes callData,uint256 callGasLimit,uint256 verificationGasLimit," +
		"uint256 preVerificationGas,uint256 maxFeePerGas,uint256 maxPriorityFeePerGas,bytes paymasterAndData," +
		"uint48 validAfter,uint48 validUntil,address entryPoint)",
	"SafeOp(address safe,uint256 nonce,bytes initCode,bytes callData,uint128 verificationGasLimit,uint128 callGasLimit," +
		"uint256 preVerificationGas,uint128 maxPriorityFeePerGas,uint128 maxFeePerGas,bytes paymasterAndData," +
		"uint48 validAfter,uint48 validUntil,address entryPoint)",
}

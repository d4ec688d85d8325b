// Package safe knows the Safe contracts: their hashes, their storage, and which
// code is official.
package safe

import (
	"errors"
	"math/big"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

// TxType is the EIP-712 type of a Safe transaction.
const TxType = "SafeTx(address to,uint256 value,bytes data,uint8 operation,uint256 safeTxGas,uint256 baseGas," +
	"uint256 gasPrice,address gasToken,address refundReceiver,uint256 nonce)"

// Version is a release, such as 1.4.1.
type Version string

// Latest stands in where the chain cannot be asked.
const Latest Version = "1.5.0"

// SignsChain reports whether the version's signatures hold on one chain only.
func (v Version) SignsChain() bool { return v >= "1.3.0" }

// Hashes are what a hardware wallet shows of something that it signs for a Safe.
type Hashes struct{ Domain, Message, Signed common.Hash }

// Hash returns the safeTxHash that owners sign.
func Hash(tx *verdict.SafeTx, chainID uint64, version Version) common.Hash {
	return hashesOf(tx, chainID, version).Signed
}

// HashesBehind returns the parts of a safeTxHash, whichever version made it, or nil if it is not that of tx.
func HashesBehind(signed common.Hash, tx *verdict.SafeTx, chainID uint64) *Hashes {
	for _, version := range []Version{"1.3.0", "1.1.1"} {
		if hashes := hashesOf(tx, chainID, version); hashes.Signed == signed {
			return &hashes
		}
	}
	return nil
}

func hashesOf(tx *verdict.SafeTx, chainID uint64, version Version) Hashes {
	fields := append([]chain.Argument{hashOf([]byte(TxType))}, arguments(tx, hashOf(tx.Data), chain.NumberWord(tx.Nonce.Big()))...)
	return typedHashes(tx.Safe, chainID, version, fields...)
}

// MessageHash returns what owners sign to have a Safe sign an EIP-191 or EIP-712 digest.
func MessageHash(safe common.Address, digest common.Hash, chainID uint64, version Version) common.Hash {
	return typedHashes(safe, chainID, version, hashOf([]byte("SafeMessage(bytes message)")), hashOf(digest[:])).Signed
}

func typedHashes(safe common.Address, chainID uint64, version Version, fields ...chain.Argument) Hashes {
	domain := chain.Encode(hashOf([]byte("EIP712Domain(address verifyingContract)")), chain.AddressWord(safe))
	if version.SignsChain() {
		domain = chain.Encode(hashOf([]byte("EIP712Domain(uint256 chainId,address verifyingContract)")),
			chain.NumberWord(new(big.Int).SetUint64(chainID)), chain.AddressWord(safe))
	}
	h := Hashes{Domain: crypto.Keccak256Hash(domain), Message: crypto.Keccak256Hash(chain.Encode(fields...))}
	h.Signed = crypto.Keccak256Hash([]byte{0x19, 0x01}, h.Domain[:], h.Message[:])
	return h
}

func hashOf(data []byte) chain.Word { return crypto.Keccak256(data) }

func arguments(tx *verdict.SafeTx, data, last chain.Argument) []chain.Argument {
	return []chain.Argument{
		chain.AddressWord(tx.To), chain.NumberWord(tx.Value.Big()), data, chain.NumberWord(big.NewInt(int64(tx.Operation))),
		chain.NumberWord(tx.SafeTxGas.Big()), chain.NumberWord(tx.BaseGas.Big()), chain.NumberWord(tx.GasPrice.Big()),
		chain.AddressWord(tx.GasToken), chain.AddressWord(tx.RefundReceiver), last,
	}
}

// Execution returns the call that executes tx for owners who have approved its
// hash. They must be in ascending order.
func Execution(tx *verdict.SafeTx, approvers []common.Address) []byte {
	var signatures []byte
	for _, owner := range approvers {
		const approvedHash = 1 // as v, with the owner as r
		signatures = append(append(signatures, chain.Encode(chain.AddressWord(owner), chain.HashWord(common.Hash{}))...), approvedHash)
	}
	return chain.Calldata("execTransaction(address,uint256,bytes,uint8,uint256,uint256,uint256,address,address,bytes)",
		arguments(tx, chain.BytesOf(tx.Data), chain.BytesOf(signatures))...)
}

// Step is one entry of a MultiSend.
type Step struct {
	Delegate bool
	To       common.Address
	Value    verdict.Amount
	Data     []byte
}

// Steps unpacks the argument of multiSend. The contract reads past the end of
// input that is cut short, so that is refused.
func Steps(packed []byte) (steps []Step, err error) {
	const header = 1 + 20 + 32 + 32
	for len(packed) > 0 {
		if len(packed) < header || packed[0] > 1 {
			return steps, errors.New("a MultiSend entry is cut short, or has an unknown operation")
		}
		length, rest := new(big.Int).SetBytes(packed[53:header]), packed[header:]
		if !length.IsUint64() || length.Uint64() > uint64(len(rest)) {
			return steps, errors.New("a MultiSend entry is longer than the input")
		}
		steps = append(steps, Step{packed[0] == 1, common.Address(packed[1:21]), verdict.NewAmount(new(big.Int).SetBytes(packed[21:53])), rest[:length.Uint64()]})
		packed = rest[length.Uint64():]
	}
	return steps, nil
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

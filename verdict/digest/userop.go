package digest

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/clearwatch/clearwatch/verdict"
)

// EntryPointVersion is a release of ERC-4337's EntryPoint.
type EntryPointVersion string

// The releases whose hashes are known.
const (
	EntryPoint06 EntryPointVersion = "0.6"
	EntryPoint07 EntryPointVersion = "0.7"
	EntryPoint08 EntryPointVersion = "0.8"
	EntryPoint09 EntryPointVersion = "0.9"
)

// EntryPoints has the address at which each release is deployed on every chain.
var EntryPoints = map[EntryPointVersion]common.Address{
	EntryPoint06: common.HexToAddress("0x5FF137D4b0FDCD49DcA30c7CF57E578a026d2789"),
	EntryPoint07: common.HexToAddress("0x0000000071727De22E5E9d8BAf0edAc6f37da032"),
	EntryPoint08: common.HexToAddress("0x4337084D9E255Ff0702461CF8895CE9E3b5Ff108"),
	EntryPoint09: common.HexToAddress("0x433709009B8330FDa32311DF1C2AFA402eD8D009"),
}

// UserOperationType is the EIP-712 type of an operation, from EntryPoint 0.8 on.
const UserOperationType = "PackedUserOperation(address sender,uint256 nonce,bytes initCode,bytes callData," +
	"bytes32 accountGasLimits,uint256 preVerificationGas,bytes32 gasFees,bytes paymasterAndData)"

// Marker7702 stands in the place of a factory when the sender is a delegated EOA.
var Marker7702 = common.Address{0x77, 0x02}

// UserOperation returns the userOpHash.
func UserOperation(chainID uint64, version EntryPointVersion, op *verdict.UserOperation) common.Hash {
	isTypedData := version == EntryPoint08 || version == EntryPoint09
	initCode := op.InitCode
	if isTypedData {
		initCode = withDelegate(op)
	}
	paymasterAndData := op.PaymasterAndData
	if version == EntryPoint09 {
		paymasterAndData = withoutPaymasterSignature(paymasterAndData)
	}
	fields := []common.Hash{addressWord(op.Sender), amountWord(op.Nonce), crypto.Keccak256Hash(initCode), crypto.Keccak256Hash(op.CallData)}
	fields = append(fields, GasWords(version, op)...)
	fields = append(fields, crypto.Keccak256Hash(paymasterAndData))
	if !isTypedData {
		return HashWords(HashWords(fields...), addressWord(op.EntryPoint), numberWord(chainID))
	}
	const domainType = "EIP712Domain(string name,string version,uint256 chainId,address verifyingContract)"
	domain := HashWords(hashText(domainType), hashText("ERC4337"), hashText("1"), numberWord(chainID), addressWord(op.EntryPoint))
	message := HashWords(slices.Insert(fields, 0, hashText(UserOperationType))...)
	return Typed(domain, message).Signed
}

// GasWords lays out an operation's gas limits and fees as its EntryPoint does, in a hash and in calldata alike.
func GasWords(version EntryPointVersion, op *verdict.UserOperation) []common.Hash {
	if version == EntryPoint06 {
		return []common.Hash{
			amountWord(op.CallGasLimit),
			amountWord(op.VerificationGasLimit),
			amountWord(op.PreVerificationGas),
			amountWord(op.MaxFeePerGas),
			amountWord(op.MaxPriorityFeePerGas),
		}
	}
	return []common.Hash{
		packPair(op.VerificationGasLimit, op.CallGasLimit),
		amountWord(op.PreVerificationGas),
		packPair(op.MaxPriorityFeePerGas, op.MaxFeePerGas),
	}
}

// packPair puts two numbers of 128 bits into one word.
func packPair(high, low verdict.Amount) common.Hash {
	return common.Hash(slices.Concat(amountWord(high).Bytes()[16:], amountWord(low).Bytes()[16:]))
}

// withDelegate returns the init code with the sender's delegate in the place of Marker7702, which may be given short.
func withDelegate(op *verdict.UserOperation) []byte {
	var factory common.Address
	factorySize := copy(factory[:], op.InitCode)
	if factory != Marker7702 || op.Authorization == nil {
		return op.InitCode
	}
	return slices.Concat(op.Authorization.Address[:], op.InitCode[factorySize:])
}

package userop

import (
	"bytes"
	"math/big"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict/digest"
)

// calldata encodes a function whose first parameter is the operation, with no signature.
func (op Op) calldata(name, moreTypes string, more ...chain.Argument) []byte {
	tuple := "(address,uint256,bytes,bytes,bytes32,uint256,bytes32,bytes,bytes)"
	if op.Version == V06 {
		tuple = "(address,uint256,bytes,bytes,uint256,uint256,uint256,uint256,uint256,bytes,bytes)"
	}
	fields := []chain.Argument{chain.AddressWord(op.Sender), number(op.Nonce), chain.BytesOf(op.InitCode), chain.BytesOf(op.CallData)}
	for _, word := range digest.GasWords(Release(op.Version), op.UserOperation) {
		fields = append(fields, chain.HashWord(word))
	}
	emptySignature := chain.BytesOf(nil)
	fields = append(fields, chain.BytesOf(op.PaymasterAndData), emptySignature)
	arguments := append([]chain.Argument{chain.Dynamic(chain.Encode(fields...))}, more...)
	return chain.Calldata(name+"("+tuple+moreTypes+")", arguments...)
}

// HashQuery asks the EntryPoint for the operation's hash.
func (op Op) HashQuery() chain.Query {
	return chain.QueryOf(op.EntryPoint, op.calldata("getUserOpHash", ""))
}

// Execution returns what the EntryPoint calls the sender with.
func (op Op) Execution(hash common.Hash) []byte {
	if op.Version == V06 {
		return op.CallData
	}
	// Calldata that starts with the selector of executeUserOp asks for the whole operation to be passed.
	withOperation := op.calldata("executeUserOp", ",bytes32", chain.HashWord(hash))
	if bytes.HasPrefix(op.CallData, withOperation[:4]) {
		return withOperation
	}
	return op.CallData
}

// PaymasterCheck returns what the EntryPoint calls the paymaster with before the operation.
func (op Op) PaymasterCheck(hash common.Hash) []byte {
	return op.calldata("validatePaymasterUserOp", ",bytes32,uint256", chain.HashWord(hash), op.maxCost())
}

// PaymasterCharge returns what the EntryPoint calls the paymaster with after the operation, at the highest cost.
func (op Op) PaymasterCharge(context []byte) []byte {
	succeeded := chain.NumberWord(new(big.Int))
	if op.Version == V06 {
		return chain.Calldata("postOp(uint8,bytes,uint256)", succeeded, chain.BytesOf(context), op.maxCost())
	}
	return chain.Calldata("postOp(uint8,bytes,uint256,uint256)", succeeded, chain.BytesOf(context), op.maxCost(), number(op.MaxFeePerGas))
}

func (op Op) maxCost() chain.Word { return number(op.MaxGas().Times(op.MaxFeePerGas)) }

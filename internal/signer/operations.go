package signer

import (
	"context"
	"errors"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/common/math"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/clearwatch/clearwatch/client"
	"github.com/clearwatch/clearwatch/internal/jsonrpc"
	"github.com/clearwatch/clearwatch/verdict"
	"github.com/clearwatch/clearwatch/verdict/digest"
)

// Many smart accounts have their owner sign a bare userOpHash as a message, which says nothing of what it allows. So the
// signer remembers the operations that it has seen estimated, and asks the daemon about the one behind the hash.
// It computes each hash itself, so an operation that it misreads is never signed. Its hash is only not found.

const maxOperations = 128

// operationKey names the chain too, as an operation is asked about on the chain of the URL.
type operationKey struct {
	chainID uint64
	hash    common.Hash
}

const unknownHashAdvice = " If this is the hash of a user operation, first call eth_estimateUserOperationGas at this URL " +
	"with that very operation, its gas limits and its paymaster's data included."

// signHash signs a message of 32 bytes.
func (c *caller) signHash(ctx context.Context, account common.Address, hash common.Hash) (hexutil.Bytes, error) {
	if operation, isKnown := c.operations.Get(operationKey{chainID: c.chainID, hash: hash}); isKnown {
		return c.signData(ctx, account, client.Request{UserOperation: operation})
	}
	signature, err := c.signData(ctx, account, client.Request{Message: hash[:]})
	if stop, isStop := errors.AsType[*client.StopError](err); isStop && stop.Verdict.Decision == verdict.Reject {
		failure := jsonrpc.Stopped(notSigned, stop.Verdict)
		failure.Message += unknownHashAdvice
		return nil, failure
	}
	return signature, err
}

// rememberOperations keeps the operation of an estimate or of a question to a paymaster. A client may sign it
// as it gave it, or with the answer filled in.
func (c *caller) rememberOperations(call *jsonrpc.Call) {
	if !jsonrpc.TakesDraft(call.Method) || call.Error != nil || len(call.Params) < 2 {
		return
	}
	var members, answer map[string]jsontext.Value
	var entryPoint common.Address
	if readParams([]jsontext.Value{call.Params[0], call.Params[1], call.Result}, &members, &entryPoint, &answer) != nil || members == nil {
		return
	}
	c.rememberOperation(members, entryPoint)
	for name, value := range answer {
		// A limit that the client has chosen stands against an estimate, but not against a paymaster, which signs for its own.
		isChosen := call.Method == jsonrpc.EstimateOperation && members[name] != nil && string(members[name]) != `"0x0"`
		if !isChosen && value.Kind() != jsontext.KindNull {
			members[name] = value
		}
	}
	c.rememberOperation(members, entryPoint)
}

func (c *caller) rememberOperation(members map[string]jsontext.Value, entryPoint common.Address) {
	var wire wireOperation
	text, err := json.Marshal(members)
	if err != nil || json.Unmarshal(text, &wire) != nil {
		return
	}
	operation := wire.pack(entryPoint)
	hash, err := client.Request{ChainID: c.chainID, UserOperation: operation}.Hash()
	if err == nil {
		c.operations.Add(operationKey{chainID: c.chainID, hash: hash}, operation)
	}
}

// wireOperation is a user operation as ERC-7769 writes it. It leaves out eip7702Auth, which a bare hash does not cover.
type wireOperation struct {
	Sender               common.Address       `json:"sender"`
	Nonce                math.HexOrDecimal256 `json:"nonce"`
	CallData             hexutil.Bytes        `json:"callData"`
	CallGasLimit         math.HexOrDecimal64  `json:"callGasLimit"`
	VerificationGasLimit math.HexOrDecimal64  `json:"verificationGasLimit"`
	PreVerificationGas   math.HexOrDecimal64  `json:"preVerificationGas"`
	MaxFeePerGas         math.HexOrDecimal64  `json:"maxFeePerGas"`
	MaxPriorityFeePerGas math.HexOrDecimal64  `json:"maxPriorityFeePerGas"`

	// EntryPoint 0.6 has these two, and later versions have the rest in their place.
	InitCode         hexutil.Bytes `json:"initCode"`
	PaymasterAndData hexutil.Bytes `json:"paymasterAndData"`

	Factory                       *common.Address     `json:"factory"`
	FactoryData                   hexutil.Bytes       `json:"factoryData"`
	Paymaster                     *common.Address     `json:"paymaster"`
	PaymasterVerificationGasLimit math.HexOrDecimal64 `json:"paymasterVerificationGasLimit"`
	PaymasterPostOpGasLimit       math.HexOrDecimal64 `json:"paymasterPostOpGasLimit"`
	PaymasterData                 hexutil.Bytes       `json:"paymasterData"`
	PaymasterSignature            hexutil.Bytes       `json:"paymasterSignature"`
}

func (w *wireOperation) pack(entryPoint common.Address) *verdict.UserOperation {
	operation := &verdict.UserOperation{
		EntryPoint:           entryPoint,
		Sender:               w.Sender,
		Nonce:                verdict.NewAmount((*big.Int)(&w.Nonce)),
		InitCode:             w.InitCode,
		CallData:             w.CallData,
		CallGasLimit:         verdict.AmountOf(uint64(w.CallGasLimit)),
		VerificationGasLimit: verdict.AmountOf(uint64(w.VerificationGasLimit)),
		PreVerificationGas:   verdict.AmountOf(uint64(w.PreVerificationGas)),
		MaxFeePerGas:         verdict.AmountOf(uint64(w.MaxFeePerGas)),
		MaxPriorityFeePerGas: verdict.AmountOf(uint64(w.MaxPriorityFeePerGas)),
		PaymasterAndData:     w.PaymasterAndData,
	}
	if w.Factory != nil {
		operation.InitCode = slices.Concat(w.Factory[:], w.FactoryData)
	}
	if w.Paymaster != nil {
		limits := slices.Concat(halfWord(w.PaymasterVerificationGasLimit), halfWord(w.PaymasterPostOpGasLimit))
		data := slices.Concat(w.Paymaster[:], limits, w.PaymasterData)
		operation.PaymasterAndData = digest.WithPaymasterSignature(data, w.PaymasterSignature)
	}
	return operation
}

func halfWord(limit math.HexOrDecimal64) []byte {
	return new(big.Int).SetUint64(uint64(limit)).FillBytes(make([]byte, 16))
}

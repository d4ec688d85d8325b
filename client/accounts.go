package client

import (
	"fmt"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"

	"github.com/clearwatch/clearwatch/verdict"
	"github.com/clearwatch/clearwatch/verdict/digest"
)

// wireOperation is a user operation in the form of EntryPoint 0.6, which the guard reads for every version.
type wireOperation struct {
	Sender               common.Address              `json:"sender"`
	Nonce                verdict.Amount              `json:"nonce"`
	InitCode             hexutil.Bytes               `json:"initCode"`
	CallData             hexutil.Bytes               `json:"callData"`
	CallGasLimit         verdict.Amount              `json:"callGasLimit"`
	VerificationGasLimit verdict.Amount              `json:"verificationGasLimit"`
	PreVerificationGas   verdict.Amount              `json:"preVerificationGas"`
	MaxFeePerGas         verdict.Amount              `json:"maxFeePerGas"`
	MaxPriorityFeePerGas verdict.Amount              `json:"maxPriorityFeePerGas"`
	PaymasterAndData     hexutil.Bytes               `json:"paymasterAndData"`
	Authorization        *types.SetCodeAuthorization `json:"eip7702Auth,omitzero"`
}

func (p *prepared) setOperation(op *verdict.UserOperation, version digest.EntryPointVersion) error {
	if version == "" {
		version = versionAt(op.EntryPoint)
	}
	if _, isKnown := digest.EntryPoints[version]; !isKnown {
		return fmt.Errorf("the version of the EntryPoint %s is unknown; set EntryPointVersion to one from 0.6 to 0.9", op.EntryPoint)
	}
	p.hash = digest.UserOperation(p.ChainID, version, op)
	p.EntryPoint = &op.EntryPoint
	p.UserOperation = &wireOperation{
		Sender:               op.Sender,
		Nonce:                op.Nonce,
		InitCode:             op.InitCode,
		CallData:             op.CallData,
		CallGasLimit:         op.CallGasLimit,
		VerificationGasLimit: op.VerificationGasLimit,
		PreVerificationGas:   op.PreVerificationGas,
		MaxFeePerGas:         op.MaxFeePerGas,
		MaxPriorityFeePerGas: op.MaxPriorityFeePerGas,
		PaymasterAndData:     op.PaymasterAndData,
	}
	if op.Authorization != nil {
		p.UserOperation.Authorization = new(op.Authorization.SetCode())
	}
	return nil
}

// versionAt returns the release that is deployed at an address on every chain, or "".
func versionAt(entryPoint common.Address) digest.EntryPointVersion {
	for version, address := range digest.EntryPoints {
		if address == entryPoint {
			return version
		}
	}
	return ""
}

// wireSafeTx is a Safe transaction without its Safe, which a request names beside it.
type wireSafeTx struct {
	To             common.Address `json:"to"`
	Value          verdict.Amount `json:"value"`
	Data           hexutil.Bytes  `json:"data"`
	Operation      uint8          `json:"operation"`
	SafeTxGas      verdict.Amount `json:"safeTxGas"`
	BaseGas        verdict.Amount `json:"baseGas"`
	GasPrice       verdict.Amount `json:"gasPrice"`
	GasToken       common.Address `json:"gasToken"`
	RefundReceiver common.Address `json:"refundReceiver"`
	Nonce          verdict.Amount `json:"nonce"`
	StatedHash     *common.Hash   `json:"safeTxHash,omitzero"`
}

func (p *prepared) setSafeTx(tx *verdict.SafeTx, version digest.SafeVersion) {
	p.hash = digest.SafeTx(p.ChainID, version, tx).Signed
	p.Safe = &tx.Safe
	p.SafeTx = &wireSafeTx{
		To:             tx.To,
		Value:          tx.Value,
		Data:           tx.Data,
		Operation:      tx.Operation,
		SafeTxGas:      tx.SafeTxGas,
		BaseGas:        tx.BaseGas,
		GasPrice:       tx.GasPrice,
		GasToken:       tx.GasToken,
		RefundReceiver: tx.RefundReceiver,
		Nonce:          tx.Nonce,
		StatedHash:     tx.StatedHash,
	}
}

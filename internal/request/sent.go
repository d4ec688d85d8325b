package request

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/chain/userop"
	"github.com/clearwatch/clearwatch/verdict"
)

var (
	execTransaction = abi.MustFunction("execTransaction(address to,uint256 value,bytes data,uint8 operation,uint256 safeTxGas," +
		"uint256 baseGas,uint256 gasPrice,address gasToken,address refundReceiver,bytes signatures)")
	handlePacked = abi.MustFunction("handleOps((address sender,uint256 nonce,bytes initCode,bytes callData,bytes32 accountGasLimits," +
		"uint256 preVerificationGas,bytes32 gasFees,bytes paymasterAndData,bytes signature)[] ops,address beneficiary)")
	handleOps = map[chain.Role]*abi.Function{
		userop.V06: abi.MustFunction("handleOps((address sender,uint256 nonce,bytes initCode,bytes callData,uint256 callGasLimit," +
			"uint256 verificationGasLimit,uint256 preVerificationGas,uint256 maxFeePerGas,uint256 maxPriorityFeePerGas," +
			"bytes paymasterAndData,bytes signature)[] ops,address beneficiary)"),
		userop.V07: handlePacked, userop.V08: handlePacked,
	}
)

// Carried returns what watched addresses have signed in a transaction that a node
// reports: the transaction itself, authorisations, user operations, and the
// execution of a Safe, whose nonce is not in the call and so is left at zero.
func Carried(tx chain.Transaction, network *chain.Network, watched func(common.Address) bool) (subjects []verdict.Subject) {
	own := watched(tx.From)
	if own {
		subjects = append(subjects, SubjectOf(tx, network.ID))
	}
	var delegations []verdict.Authorization
	for _, signed := range tx.Authorizations {
		if a, err := authorizationOf(signed); err == nil && a.Signer != nil && watched(*a.Signer) && *a.Signer != tx.From && (a.ChainID == 0 || a.ChainID == network.ID) {
			delegations = append(delegations, a)
			subjects = append(subjects, verdict.Subject{Kind: verdict.Delegation, ChainID: network.ID, From: a.Signer, Authorization: &a})
		}
	}
	if tx.To == nil {
		return subjects
	}
	if call, ok := argumentsOf(tx.Input, execTransaction, !own && watched(*tx.To)); ok {
		execution := SafeTxOf(call)
		execution.Safe = *tx.To
		subjects = append(subjects, verdict.Subject{Kind: verdict.SafeExecution, ChainID: network.ID, SafeTx: execution})
	}
	handle := handleOps[network.Canonical(*tx.To).Role]
	call, _ := argumentsOf(tx.Input, handle, handle != nil)
	for _, fields := range call.Field("ops").Items() {
		if op := UserOperationOf(*tx.To, fields); watched(op.Sender) {
			if i := slices.IndexFunc(delegations, func(a verdict.Authorization) bool { return *a.Signer == op.Sender }); i >= 0 {
				op.Authorization = &delegations[i]
			}
			subjects = append(subjects, verdict.Subject{Kind: verdict.UserOp, ChainID: network.ID, UserOperation: op})
		}
	}
	return subjects
}

func argumentsOf(data []byte, function *abi.Function, wanted bool) (abi.Value, bool) {
	if !wanted || !bytes.HasPrefix(data, function.Selector[:]) {
		return abi.Value{}, false
	}
	arguments, _ := function.Decode(data)
	return arguments, arguments.Valid()
}

// SubjectOf returns a transaction that a node reports, as its sender signed it.
func SubjectOf(tx chain.Transaction, chainID uint64) verdict.Subject {
	amount := func(n *hexutil.Big) *verdict.Amount {
		if n == nil {
			return nil
		}
		return new(verdict.NewAmount(n.ToInt()))
	}
	signed := &verdict.Tx{
		BatchCall: verdict.BatchCall{To: tx.To, Value: *cmp.Or(amount(tx.Value), new(verdict.Amount)), Data: tx.Input},
		Nonce:     (*uint64)(tx.Nonce), Gas: (*uint64)(tx.Gas), AccessList: tx.AccessList, BlobHashes: tx.BlobHashes,
		MaxFeePerGas: amount(tx.MaxFeePerGas), MaxPriorityFeePerGas: amount(tx.MaxPriorityFeePerGas), MaxFeePerBlobGas: amount(tx.MaxFeePerBlobGas),
	}
	if tx.Type < types.DynamicFeeTxType {
		signed.GasPrice, signed.MaxFeePerGas, signed.MaxPriorityFeePerGas = amount(tx.GasPrice), nil, nil
	}
	for _, authorization := range tx.Authorizations {
		if a, err := authorizationOf(authorization); err == nil && a.Signer != nil { // the chain passes over any other
			signed.AuthorizationList = append(signed.AuthorizationList, a)
		}
	}
	return verdict.Subject{Kind: verdict.Transaction, ChainID: chainID, From: &tx.From, Tx: signed}
}

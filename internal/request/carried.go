package request

import (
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
	handlePackedOps = abi.MustFunction("handleOps((address sender,uint256 nonce,bytes initCode,bytes callData," +
		"bytes32 accountGasLimits,uint256 preVerificationGas,bytes32 gasFees," +
		"bytes paymasterAndData,bytes signature)[] ops,address beneficiary)")
	handleOps = map[chain.Role]*abi.Function{
		userop.V06: abi.MustFunction("handleOps((address sender,uint256 nonce,bytes initCode,bytes callData,uint256 callGasLimit," +
			"uint256 verificationGasLimit,uint256 preVerificationGas,uint256 maxFeePerGas,uint256 maxPriorityFeePerGas," +
			"bytes paymasterAndData,bytes signature)[] ops,address beneficiary)"),
		userop.V07: handlePackedOps,
		userop.V08: handlePackedOps,
		userop.V09: handlePackedOps,
	}
)

// SubjectsIn returns what watched addresses have signed in a transaction that a node
// reports: the transaction itself, authorisations, user operations, and the
// execution of a Safe, whose nonce is not in the call and so is left at zero.
func SubjectsIn(tx chain.Transaction, network *chain.Network, watched func(common.Address) bool) []verdict.Subject {
	var subjects []verdict.Subject
	isFromWatched := watched(tx.From)
	if isFromWatched {
		subjects = append(subjects, SubjectOf(tx, network.ID))
	}
	delegations := carriedDelegations(tx, network.ID, watched)
	for _, delegation := range delegations {
		subjects = append(subjects, verdict.Subject{
			Kind:          verdict.Delegation,
			ChainID:       network.ID,
			From:          delegation.Signer,
			Authorization: &delegation,
		})
	}
	if tx.To == nil {
		return subjects
	}
	if !isFromWatched && watched(*tx.To) {
		if safeTx, _ := ExecutionIn(tx); safeTx != nil {
			subjects = append(subjects, verdict.Subject{Kind: verdict.SafeExecution, ChainID: network.ID, SafeTx: safeTx})
		}
	}
	for _, op := range carriedOperations(tx, network, watched) {
		op.Authorization = authorizationBy(op.Sender, delegations)
		subjects = append(subjects, verdict.Subject{Kind: verdict.UserOp, ChainID: network.ID, UserOperation: op})
	}
	return subjects
}

// carriedDelegations returns the authorisations for this chain that watched addresses, other than the sender, have signed.
func carriedDelegations(tx chain.Transaction, chainID uint64, watched func(common.Address) bool) []verdict.Authorization {
	var delegations []verdict.Authorization
	for _, authorization := range signedAuthorizations(tx) {
		isByOtherWatched := watched(*authorization.Signer) && *authorization.Signer != tx.From
		isForChain := authorization.ChainID == 0 || authorization.ChainID == chainID
		if isByOtherWatched && isForChain {
			delegations = append(delegations, authorization)
		}
	}
	return delegations
}

// signedAuthorizations returns the authorisations that have a valid signature. The chain passes over any other.
func signedAuthorizations(tx chain.Transaction) []verdict.Authorization {
	var authorizations []verdict.Authorization
	for _, signed := range tx.Authorizations {
		authorization, err := authorizationOf(signed)
		if err == nil && authorization.Signer != nil {
			authorizations = append(authorizations, authorization)
		}
	}
	return authorizations
}

// authorizationBy returns the first of the authorisations that an address has signed, or nil.
func authorizationBy(signer common.Address, authorizations []verdict.Authorization) *verdict.Authorization {
	for i := range authorizations {
		if *authorizations[i].Signer == signer {
			return &authorizations[i]
		}
	}
	return nil
}

// ExecutionIn returns the Safe transaction that a transaction executes, or nil, and the signatures that it has.
func ExecutionIn(tx chain.Transaction) (safeTx *verdict.SafeTx, signatures []byte) {
	arguments, ok := argumentsOf(tx.Input, execTransaction)
	if !ok || tx.To == nil {
		return nil, nil
	}
	safeTx = SafeTxOf(arguments)
	safeTx.Safe = *tx.To
	return safeTx, arguments.Field("signatures").Bytes()
}

// carriedOperations returns the operations of watched accounts in a call of a canonical EntryPoint.
func carriedOperations(tx chain.Transaction, network *chain.Network, watched func(common.Address) bool) []*verdict.UserOperation {
	function, isEntryPoint := handleOps[network.Canonical(*tx.To).Role]
	if !isEntryPoint {
		return nil
	}
	arguments, ok := argumentsOf(tx.Input, function)
	if !ok {
		return nil
	}
	var operations []*verdict.UserOperation
	for _, fields := range arguments.Field("ops").Items() {
		op := UserOperationOf(*tx.To, fields)
		if watched(op.Sender) {
			operations = append(operations, op)
		}
	}
	return operations
}

// argumentsOf decodes calldata, if it is a call of the given function.
func argumentsOf(calldata []byte, function *abi.Function) (abi.Value, bool) {
	// Calldata that is not canonical comes with an error and a valid value. The contract takes it, so it counts.
	arguments, _ := function.Decode(calldata)
	return arguments, arguments.Valid()
}

// SubjectOf returns a transaction that a node reports, as its sender signed it.
func SubjectOf(tx chain.Transaction, chainID uint64) verdict.Subject {
	signed := &verdict.Tx{
		BatchCall:         verdict.BatchCall{To: tx.To, Value: orZero(amountOrNil(tx.Value)), Data: tx.Input},
		Nonce:             (*uint64)(tx.Nonce),
		Gas:               (*uint64)(tx.Gas),
		AccessList:        tx.AccessList,
		AuthorizationList: signedAuthorizations(tx),
		BlobHashes:        tx.BlobHashes,
		MaxFeePerBlobGas:  amountOrNil(tx.MaxFeePerBlobGas),
	}
	if tx.Type < types.DynamicFeeTxType {
		signed.GasPrice = amountOrNil(tx.GasPrice)
	} else {
		signed.MaxFeePerGas = amountOrNil(tx.MaxFeePerGas)
		signed.MaxPriorityFeePerGas = amountOrNil(tx.MaxPriorityFeePerGas)
	}
	return verdict.Subject{Kind: verdict.Transaction, ChainID: chainID, From: &tx.From, Tx: signed}
}

func amountOrNil(number *hexutil.Big) *verdict.Amount {
	if number == nil {
		return nil
	}
	return new(verdict.NewAmount(number.ToInt()))
}

package job

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/chain/userop"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/verdict"
)

// Nonce returns the nonce that the job's subject names, or nil. That of a transaction binds only a key.
func (j *Job) Nonce() *chain.Nonce { return request.Nonce(j.Subject) }

// UserOpHash returns the hash by which its EntryPoint knows the job's user operation. For a SafeOp, that is not what gets signed.
// It is nil for any other subject, and if the EntryPoint's version is unknown.
func (j *Job) UserOpHash() *common.Hash {
	if j.Subject.Kind != verdict.UserOp || j.Versions.EntryPoint == "" {
		return nil
	}
	op := userop.Op{UserOperation: j.Subject.UserOperation, Version: j.Versions.EntryPoint}
	return new(op.Hash(j.Subject.ChainID))
}

var (
	operationTopic    = crypto.Keccak256Hash([]byte("UserOperationEvent(bytes32,address,address,uint256,bool,uint256,uint256)"))
	paymentTopic      = crypto.Keccak256Hash([]byte("AuthorizationUsed(address,bytes32)"))
	cancellationTopic = crypto.Keccak256Hash([]byte("AuthorizationCanceled(address,bytes32)"))
)

// Operation is a user operation as its EntryPoint logs it.
type Operation struct {
	Hash      common.Hash
	Nonce     chain.Nonce
	Paymaster common.Address // zero if the account paid
	Cost      verdict.Amount // in the coin
	Succeeded bool
}

// OperationSender returns whose user operation an event reports. It is false for any other event.
func OperationSender(log chain.Log) (sender common.Address, ok bool) {
	if len(log.Topics) != 4 || log.Topics[0] != operationTopic {
		return sender, false
	}
	return common.BytesToAddress(log.Topics[2][:]), true
}

// Operations returns an account's user operations in the transaction. Any contract can log such an event, so check who keeps its nonce.
func (m *Mined) Operations(account common.Address) []Operation {
	var operations []Operation
	for _, log := range m.Receipt.Logs {
		if len(log.Topics) != 4 || log.Topics[0] != operationTopic || log.Topics[2] != common.BytesToHash(account[:]) {
			continue
		}
		nonce, _ := chain.Answer(log.Data).Number()
		cost, _ := chain.Answer(log.Data).Word(2).Number()
		operations = append(operations, Operation{
			Hash:      log.Topics[1],
			Nonce:     chain.NewNonce(chain.OperationNonce, account, log.Address, verdict.NewAmount(nonce)),
			Paymaster: common.BytesToAddress(log.Topics[3][:]),
			Cost:      verdict.NewAmount(cost),
			Succeeded: chain.Answer(log.Data).Word(1).True(),
		})
	}
	return operations
}

// OwnOperations returns the user operations of the wallet's that a mined job is about.
func (j *Job) OwnOperations(network *chain.Network) []Operation {
	nonce := j.Nonce()
	return slices.DeleteFunc(j.Mined().Operations(*j.Wallet()), func(op Operation) bool {
		if j.Subject.Kind == verdict.UserOp {
			return op.Nonce != *nonce
		}
		return j.Subject.Concerns == nil || !userop.IsEntryPoint(network, op.Nonce.Contract)
	})
}

// Payments returns the nonces of an account's EIP-3009 payments that the transaction settled.
func (m *Mined) Payments(account common.Address) []chain.Nonce {
	return m.paymentNonces(account, paymentTopic)
}

// Cancellations returns the nonces of an account's EIP-3009 payments that the transaction cancelled, which shows that they were unused.
// Permit2 also cancels a nonce that has been used, so its event shows nothing, and that is left to the lookout.
func (m *Mined) Cancellations(account common.Address) []chain.Nonce {
	return m.paymentNonces(account, cancellationTopic)
}

func (m *Mined) paymentNonces(account common.Address, event common.Hash) []chain.Nonce {
	var nonces []chain.Nonce
	for _, log := range m.Receipt.Logs {
		if len(log.Topics) == 3 && log.Topics[0] == event && log.Topics[1] == common.BytesToHash(account[:]) {
			nonces = append(nonces, chain.Nonce{Kind: chain.PaymentNonce, Account: account, Contract: log.Address, Value: log.Topics[2]})
		}
	}
	return nonces
}

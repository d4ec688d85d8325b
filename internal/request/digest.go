package request

import (
	"cmp"

	"github.com/ethereum/go-ethereum/accounts"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/chain/safe"
	"github.com/clearwatch/clearwatch/internal/chain/userop"
	"github.com/clearwatch/clearwatch/verdict"
	"github.com/clearwatch/clearwatch/verdict/digest"
)

// Versions are the facts on which a hash depends, and which only the chain can
// give for sure. Where one is empty, the newest is assumed.
type Versions struct {
	Safe       safe.Version
	EntryPoint chain.Role
}

func transactionDigest(subject verdict.Subject, _ Versions) (common.Hash, error) {
	return digest.Transaction(subject.ChainID, subject.From, subject.Tx)
}

func batchDigest(subject verdict.Subject, _ Versions) (common.Hash, error) {
	return digest.Batch(subject.ChainID, subject.From, subject.Calls)
}

// operationDigest goes by the typed data if the operation is signed in that form, as a Safe's is.
func operationDigest(subject verdict.Subject, versions Versions) (common.Hash, error) {
	if subject.TypedData != nil {
		return typedDataDigest(subject, versions)
	}
	op := userop.Op{UserOperation: subject.UserOperation, Version: cmp.Or(versions.EntryPoint, userop.V08)}
	return op.Hash(subject.ChainID), nil
}

func safeDigest(subject verdict.Subject, versions Versions) (common.Hash, error) {
	if subject.TypedData != nil {
		return typedDataDigest(subject, versions)
	}
	return safe.Hash(subject.SafeTx, subject.ChainID, cmp.Or(versions.Safe, safe.Latest)), nil
}

func typedDataDigest(subject verdict.Subject, _ Versions) (common.Hash, error) {
	data, err := abi.ParseTypedData(subject.TypedData)
	if err != nil {
		return common.Hash{}, err
	}
	return data.Hash(), nil
}

func messageDigest(subject verdict.Subject, _ Versions) (common.Hash, error) {
	return common.Hash(accounts.TextHash(*subject.Message)), nil
}

func rawHashDigest(subject verdict.Subject, _ Versions) (common.Hash, error) {
	return BareHash(*subject.Message), nil
}

func delegationDigest(subject verdict.Subject, _ Versions) (common.Hash, error) {
	authorization := subject.Authorization.SetCode()
	return authorization.SigHash(), nil
}

// BareHash takes 32 bytes to be a hash already, and hashes data of any other length.
func BareHash(data []byte) common.Hash {
	if len(data) == common.HashLength {
		return common.Hash(data)
	}
	return crypto.Keccak256Hash(data)
}

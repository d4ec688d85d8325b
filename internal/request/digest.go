package request

import (
	"cmp"

	"github.com/ethereum/go-ethereum/accounts"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/ethereum/go-ethereum/rlp"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/chain/safe"
	"github.com/clearwatch/clearwatch/internal/chain/userop"
	"github.com/clearwatch/clearwatch/verdict"
)

// Versions are the facts on which a hash depends, and which only the chain can
// give for sure. Where one is empty, the newest is assumed.
type Versions struct {
	Safe       safe.Version
	EntryPoint chain.Role
}

// transactionDigest leaves gas and fees out, so that a fee bump is still the same request.
func transactionDigest(s verdict.Subject, _ Versions) (common.Hash, error) {
	var authorizations [][]any
	for _, a := range s.AuthorizationList {
		authorizations = append(authorizations, []any{a.ChainID, a.Address, a.Nonce, cmp.Or(a.Signer, s.From)})
	}
	// The nonce is a list, so that no nonce differs from nonce 0.
	var nonce []uint64
	if s.Nonce != nil {
		nonce = []uint64{*s.Nonce}
	}
	return rlpHash(s.ChainID, s.From, s.To, s.Value.Big(), s.Data, authorizations, nonce)
}

func batchDigest(s verdict.Subject, _ Versions) (common.Hash, error) {
	calls := make([][]any, len(s.Calls))
	for i, call := range s.Calls {
		calls[i] = []any{call.To, call.Value.Big(), call.Data}
	}
	return rlpHash(s.ChainID, s.From, calls)
}

// operationDigest goes by the typed data if the operation is signed in that form, as a Safe's is.
func operationDigest(s verdict.Subject, versions Versions) (common.Hash, error) {
	if s.TypedData != nil {
		return typedDataDigest(s, versions)
	}
	op := userop.Op{UserOperation: s.UserOperation, Version: cmp.Or(versions.EntryPoint, userop.V08)}
	return op.Hash(s.ChainID), nil
}

func safeDigest(s verdict.Subject, versions Versions) (common.Hash, error) {
	if s.TypedData != nil {
		return typedDataDigest(s, versions)
	}
	return safe.Hash(s.SafeTx, s.ChainID, cmp.Or(versions.Safe, safe.Latest)), nil
}

func typedDataDigest(s verdict.Subject, _ Versions) (common.Hash, error) {
	data, err := abi.ParseTypedData(s.TypedData)
	if err != nil {
		return common.Hash{}, err
	}
	return data.Hash(), nil
}

func messageDigest(s verdict.Subject, _ Versions) (common.Hash, error) {
	return common.Hash(accounts.TextHash(*s.Message)), nil
}

func rawHashDigest(s verdict.Subject, _ Versions) (common.Hash, error) {
	return BareHash(*s.Message), nil
}

func delegationDigest(s verdict.Subject, _ Versions) (common.Hash, error) {
	return new(SetCode(*s.Authorization)).SigHash(), nil
}

// BareHash takes 32 bytes to be a hash already, and hashes any other.
func BareHash(data []byte) common.Hash {
	if len(data) == common.HashLength {
		return common.Hash(data)
	}
	return crypto.Keccak256Hash(data)
}

func rlpHash(items ...any) (common.Hash, error) {
	encoded, err := rlp.EncodeToBytes(items)
	return crypto.Keccak256Hash(encoded), err
}

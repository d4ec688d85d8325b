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

// Digest identifies what a verdict covers. For a signature it is the hash that
// gets signed. For a transaction it leaves gas and fees out, so that a fee bump
// is still the same request.
func Digest(s verdict.Subject, versions Versions) (common.Hash, error) {
	if s.TypedData != nil { // which a user operation has too, if it is signed in that form
		data, err := abi.ParseTypedData(s.TypedData)
		if err != nil {
			return common.Hash{}, err
		}
		return data.Hash(), nil
	}
	switch s.Kind {
	case verdict.Message:
		return common.Hash(accounts.TextHash(*s.Message)), nil
	case verdict.RawHash:
		return BareHash(*s.Message), nil
	case verdict.Delegation:
		return new(SetCode(*s.Authorization)).SigHash(), nil
	case verdict.UserOp:
		return userop.Op{UserOperation: s.UserOperation, Version: cmp.Or(versions.EntryPoint, chain.EntryPoint08)}.Hash(s.ChainID), nil
	case verdict.SafeExecution:
		return safe.Hash(s.SafeTx, s.ChainID, cmp.Or(versions.Safe, safe.Latest)), nil
	case verdict.Batch:
		calls := make([][]any, len(s.Calls))
		for i, call := range s.Calls {
			calls[i] = []any{call.To, call.Value.Big(), call.Data}
		}
		return rlpHash(s.ChainID, s.From, calls)
	}
	var (
		authorizations [][]any
		nonce          []uint64 // a list, so that no nonce differs from nonce 0
	)
	for _, a := range s.AuthorizationList {
		authorizations = append(authorizations, []any{a.ChainID, a.Address, a.Nonce, cmp.Or(a.Signer, s.From)})
	}
	if s.Nonce != nil {
		nonce = []uint64{*s.Nonce}
	}
	return rlpHash(s.ChainID, s.From, s.To, s.Value.Big(), s.Data, authorizations, nonce)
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

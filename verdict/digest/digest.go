// Package digest computes the hashes by which a verdict names what it covers, for the forms that go-ethereum does not hash.
//
// The daemon and the Go client both call it, each on its own copy of a request.
package digest

import (
	"cmp"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/ethereum/go-ethereum/rlp"

	"github.com/clearwatch/clearwatch/verdict"
)

// Transaction returns the digest of a transaction. It leaves gas and fees out, so that a fee bump is still the same request.
func Transaction(chainID uint64, from *common.Address, tx *verdict.Tx) (common.Hash, error) {
	var authorizations [][]any
	for _, authorization := range tx.AuthorizationList {
		signer := cmp.Or(authorization.Signer, from)
		authorizations = append(authorizations, []any{authorization.ChainID, authorization.Address, authorization.Nonce, signer})
	}
	// The nonce is a list, so that a missing nonce differs from nonce 0.
	var nonce []uint64
	if tx.Nonce != nil {
		nonce = []uint64{*tx.Nonce}
	}
	return rlpHash(chainID, from, tx.To, tx.Value.Big(), tx.Data, authorizations, nonce)
}

// Batch returns the digest of an EIP-5792 batch.
func Batch(chainID uint64, from *common.Address, calls []verdict.BatchCall) (common.Hash, error) {
	items := make([][]any, len(calls))
	for i, call := range calls {
		items[i] = []any{call.To, call.Value.Big(), call.Data}
	}
	return rlpHash(chainID, from, items)
}

func rlpHash(items ...any) (common.Hash, error) {
	encoded, err := rlp.EncodeToBytes(items)
	return crypto.Keccak256Hash(encoded), err
}

// Parts are the hashes of an EIP-712 message, as a hardware wallet shows them.
type Parts struct{ Domain, Message, Signed common.Hash }

// Typed returns the parts of the EIP-712 message that has these hashes for its domain and its content.
func Typed(domain, message common.Hash) Parts {
	return Parts{Domain: domain, Message: message, Signed: crypto.Keccak256Hash([]byte{0x19, 0x01}, domain[:], message[:])}
}

// HashWords hashes a run of 32-byte words.
func HashWords(words ...common.Hash) common.Hash {
	encoded := make([]byte, 0, len(words)*common.HashLength)
	for _, word := range words {
		encoded = append(encoded, word[:]...)
	}
	return crypto.Keccak256Hash(encoded)
}

func hashText(text string) common.Hash { return crypto.Keccak256Hash([]byte(text)) }

func addressWord(address common.Address) common.Hash { return common.BytesToHash(address[:]) }

func amountWord(amount verdict.Amount) common.Hash { return common.BigToHash(amount.Big()) }

func numberWord(number uint64) common.Hash { return amountWord(verdict.AmountOf(number)) }

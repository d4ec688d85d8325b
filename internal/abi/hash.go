package abi

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/clearwatch/clearwatch/verdict/digest"
)

// Hash returns the hash that gets signed.
func (d *TypedData) Hash() common.Hash {
	return digest.Typed(d.DomainSeparator(), d.StructHash()).Signed
}

// DomainSeparator returns the hash of the domain.
func (d *TypedData) DomainSeparator() common.Hash { return common.Hash(typeHashes{}.encode(d.Domain)) }

// StructHash returns the hash of the message.
func (d *TypedData) StructHash() common.Hash { return common.Hash(typeHashes{}.encode(d.Message)) }

// typeHashes keeps each struct's type hash, which a long array needs many times.
type typeHashes map[*Type][]byte

// encode returns the word that stands for a value in EIP-712's encodeData.
func (h typeHashes) encode(value Value) []byte {
	switch value.Kind() {
	case Bytes, String:
		return crypto.Keccak256(value.data)
	case FixedBytes:
		return common.RightPadBytes(value.data, wordSize)
	case Tuple:
		return h.hashItems(h.of(value.typ), value.items)
	case Array:
		return h.hashItems(nil, value.items)
	}
	return common.LeftPadBytes(value.data, wordSize)
}

func (h typeHashes) of(typ *Type) []byte {
	if h[typ] == nil {
		h[typ] = crypto.Keccak256([]byte(typ.EncodeType()))
	}
	return h[typ]
}

// hashItems hashes a struct's type hash, or nothing for an array, followed by a word for each item.
func (h typeHashes) hashItems(typeHash []byte, items []Value) []byte {
	words := slices.Clone(typeHash)
	for _, item := range items {
		words = append(words, h.encode(item)...)
	}
	return crypto.Keccak256(words)
}

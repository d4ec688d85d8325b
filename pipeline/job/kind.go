package job

import (
	"bytes"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/clearwatch/clearwatch/internal/request"
)

// maxNamed bounds the addresses that are taken from a request's calls.
const maxNamed = 24

// CallKind is the same for the requests in which one wallet calls the same functions of the same contracts.
// They tend to read the same state. It only serves to save time.
func (j *Job) CallKind() common.Hash {
	const selectorSize = 4
	name := []byte(j.Subject.Kind)
	if wallet := j.Wallet(); wallet != nil {
		name = append(name, wallet[:]...)
	}
	for _, call := range request.Calls(j.Subject) {
		if call.To != nil && len(call.Data) > 0 {
			name = append(name, call.To[:]...)
			name = append(name, call.Data[:min(len(call.Data), selectorSize)]...)
		}
	}
	return crypto.Keccak256Hash(name)
}

// NamedAddresses returns the targets of the request's calls, and what looks like an address in their data.
// It is a guess that needs no decoding, and only serves to save time.
func (j *Job) NamedAddresses() []common.Address {
	var named []common.Address
	add := func(address common.Address) {
		if len(named) < maxNamed && !slices.Contains(named, address) {
			named = append(named, address)
		}
	}
	for _, call := range request.Calls(j.Subject) {
		if call.To != nil {
			add(*call.To)
		}
		// The selector of a nested call shifts its arguments by four bytes.
		for offset := 4; offset+common.HashLength <= len(call.Data) && len(named) < maxNamed; offset += 4 {
			if word := call.Data[offset : offset+common.HashLength]; looksLikeAddress(word) {
				add(common.BytesToAddress(word))
			}
		}
	}
	return named
}

// looksLikeAddress tells an address from a number, and from a part of two words, by its having next to no zero bytes.
func looksLikeAddress(word []byte) bool {
	const padding = common.HashLength - common.AddressLength
	zero := []byte{0}
	return bytes.Count(word[:padding], zero) == padding && bytes.Count(word[padding:], zero) < 4
}

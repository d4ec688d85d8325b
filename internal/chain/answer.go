package chain

import (
	"bytes"
	"math/big"

	"github.com/ethereum/go-ethereum/common"
)

// Answer is what a query returned. It is empty if the call failed.
type Answer []byte

// Number reads the first word. It gives zero and false if there is none.
func (a Answer) Number() (number *big.Int, ok bool) {
	if len(a) < wordSize {
		return new(big.Int), false
	}
	return new(big.Int).SetBytes(a[:wordSize]), true
}

// Word returns the answer from its word i on.
func (a Answer) Word(i int) Answer { return a[min(wordSize*i, len(a)):] }

// Address reads the first word as an address. It is zero if there is none.
func (a Answer) Address() common.Address {
	number, _ := a.Number()
	if number.BitLen() > 8*common.AddressLength {
		return common.Address{}
	}
	return common.BigToAddress(number)
}

// True reports whether the first word is the boolean true.
func (a Answer) True() bool {
	number, _ := a.Number()
	return number.Cmp(common.Big1) == 0
}

// Text reads a string, or the bytes32 that early tokens such as MKR return.
// Only the start of a long answer is kept, so a long string is cut short.
func (a Answer) Text() string {
	if len(a) == wordSize {
		return string(bytes.TrimRight(a, "\x00"))
	}
	offset, _ := a.Number()
	length, hasLength := a.Word(1).Number()
	if !hasLength || offset.Cmp(big.NewInt(wordSize)) != 0 || !length.IsUint64() {
		return ""
	}
	text := a.Word(2)
	return string(text[:min(length.Uint64(), uint64(len(text)))])
}

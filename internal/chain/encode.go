package chain

import (
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"
)

// wordSize is the number of bytes in a word of the ABI.
const wordSize = 32

// Dynamic is the encoding of an argument whose size varies: bytes, or a tuple that holds some.
type Dynamic []byte

// BytesOf encodes an argument of the type bytes.
func BytesOf(data []byte) Dynamic {
	length := NumberWord(big.NewInt(int64(len(data))))
	words := (len(data) + wordSize - 1) / wordSize
	padded := common.RightPadBytes(data, words*wordSize)
	return Dynamic(slices.Concat(length, padded))
}

// Word is an argument of one word.
type Word []byte

// Argument is a Word or a Dynamic.
type Argument interface{ encoded() []byte }

func (w Word) encoded() []byte    { return w }
func (d Dynamic) encoded() []byte { return d }

// Encode does what Solidity's abi.encode does, for the few calls that clearwatch builds.
func Encode(arguments ...Argument) []byte {
	head := make([]byte, 0, wordSize*len(arguments))
	var tail []byte
	for _, argument := range arguments {
		if _, isDynamic := argument.(Dynamic); isDynamic {
			offset := wordSize*len(arguments) + len(tail)
			head = append(head, NumberWord(big.NewInt(int64(offset)))...)
			tail = append(tail, argument.encoded()...)
		} else {
			head = append(head, argument.encoded()...)
		}
	}
	return append(head, tail...)
}

// selectors spares each verdict dozens of hashes of the same few signatures.
var selectors = newCache[string, [4]byte](1 << 8)

// Selector returns the four bytes that name a function.
func Selector(signature string) []byte {
	selector, ok := selectors.Get(signature)
	if !ok {
		selector = [4]byte(crypto.Keccak256([]byte(signature)))
		selectors.Add(signature, selector)
	}
	return selector[:]
}

// Calldata encodes a call.
func Calldata(signature string, arguments ...Argument) []byte {
	return append(Selector(signature), Encode(arguments...)...)
}

// AddressWord encodes an address.
func AddressWord(address common.Address) Word { return common.LeftPadBytes(address[:], wordSize) }

// NumberWord encodes an unsigned number.
func NumberWord(n *big.Int) Word { return common.BigToHash(n).Bytes() }

// HashWord encodes a bytes32.
func HashWord(h common.Hash) Word { return h[:] }

// bytes4Word encodes a bytes4.
func bytes4Word(value []byte) Word { return common.RightPadBytes(value, wordSize) }

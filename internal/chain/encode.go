package chain

import (
	"bytes"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"
)

// Dynamic is the encoding of an argument whose size varies: bytes, or a tuple that holds some.
type Dynamic []byte

// BytesOf encodes an argument of the type bytes.
func BytesOf(data []byte) Dynamic {
	return Dynamic(slices.Concat(NumberWord(big.NewInt(int64(len(data)))), common.RightPadBytes(data, (len(data)+31)/32*32)))
}

// Word is an argument of one word.
type Word []byte

// Argument is a Word or a Dynamic.
type Argument interface{ encoded() []byte }

func (w Word) encoded() []byte    { return w }
func (d Dynamic) encoded() []byte { return d }

// Encode does what Solidity's abi.encode does, for the few calls that clearwatch builds.
func Encode(arguments ...Argument) []byte {
	var head, tail bytes.Buffer
	for _, argument := range arguments {
		if _, isDynamic := argument.(Dynamic); isDynamic {
			head.Write(NumberWord(big.NewInt(int64(32*len(arguments) + tail.Len()))))
			tail.Write(argument.encoded())
		} else {
			head.Write(argument.encoded())
		}
	}
	return append(head.Bytes(), tail.Bytes()...)
}

// Calldata encodes a call.
func Calldata(signature string, arguments ...Argument) []byte {
	return append(Selector(signature), Encode(arguments...)...)
}

// AddressWord encodes an address.
func AddressWord(a common.Address) Word { return common.LeftPadBytes(a[:], 32) }

// NumberWord encodes an unsigned number.
func NumberWord(n *big.Int) Word { return common.BigToHash(n).Bytes() }

// HashWord encodes a bytes32.
func HashWord(h common.Hash) Word { return h[:] }

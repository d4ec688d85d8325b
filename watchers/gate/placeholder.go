package gate

import (
	"bytes"
	"errors"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"
)

const wordSize = 32

// placeholderRS stands in for a signature's r and s. An address can be recovered from it, so code that
// checks it finds a wrong signer and does not revert. It has no zero byte, so it costs as much calldata as any signature.
var placeholderRS = bytes.Repeat([]byte{0x77}, 2*wordSize)

var (
	// placeholder has the v that contracts take.
	placeholder = slices.Concat(placeholderRS, []byte{28})
	// authorizationPlaceholder has the parity that an EIP-7702 authorisation takes.
	authorizationPlaceholder = slices.Concat(placeholderRS, []byte{1})
)

var errUnknownLayout = errors.New("its signature has a form from which the gate cannot take out the part that is signed; " +
	"estimate with a shorter placeholder, or give the operation its gas limits")

// withPlaceholders returns an account's signature with a placeholder for each ECDSA signature in it. It keeps what
// stands around them, such as a Safe's time limits or a validator's address, because the account reverts without that.
func withPlaceholders(signature []byte) ([]byte, error) {
	// A real signature's r and s have more bytes than this that are not zero.
	const mostKept = 48

	replaced := slices.Clone(signature)
	kept := slices.Clone(signature)
	for _, start := range signatureOffsets(signature) {
		copy(replaced[start:], placeholder)
		clear(kept[start : start+crypto.SignatureLength])
	}
	if len(kept)-bytes.Count(kept, []byte{0}) > mostKept {
		return nil, errUnknownLayout
	}
	return replaced, nil
}

// signatureOffsets finds the ECDSA signatures in the two layouts that accounts use.
func signatureOffsets(signature []byte) (offsets []int) {
	// An ABI encoding starts with a small number, and has a word with its length before each signature.
	isEncoded := len(signature)%wordSize == 0 && bytes.HasPrefix(signature, make([]byte, wordSize-2))
	if isEncoded {
		lengthWord := common.LeftPadBytes([]byte{crypto.SignatureLength}, wordSize)
		for start := wordSize; start+crypto.SignatureLength <= len(signature); start += wordSize {
			if bytes.Equal(signature[start-wordSize:start], lengthWord) {
				offsets = append(offsets, start)
			}
		}
		return offsets
	}
	// In a packed one, the signatures stand side by side after a short prefix.
	prefixSize := len(signature) % crypto.SignatureLength
	if prefixSize > wordSize {
		return nil
	}
	for start := prefixSize; start < len(signature); start += crypto.SignatureLength {
		offsets = append(offsets, start)
	}
	return offsets
}

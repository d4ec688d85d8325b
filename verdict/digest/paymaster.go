package digest

import (
	"bytes"
	"encoding/binary"
	"slices"
)

// In EntryPoint 0.9, a paymaster's data can end with its own signature, the length of that and a marker.
// The hash covers only the marker, so that the account can sign before the paymaster does.
var signatureMarker = []byte{0x22, 0xe3, 0x25, 0xa2, 0x97, 0x43, 0x96, 0x56}

const (
	// paymasterHeadSize is that of the paymaster's address and its two gas limits.
	paymasterHeadSize = 20 + 16 + 16
	lengthSize        = 2
)

// WithPaymasterSignature appends a signature, of less than 64 KiB, to a paymaster's data. An empty one adds nothing.
func WithPaymasterSignature(paymasterAndData, signature []byte) []byte {
	if len(signature) == 0 {
		return paymasterAndData
	}
	length := binary.BigEndian.AppendUint16(nil, uint16(len(signature)))
	return slices.Concat(paymasterAndData, signature, length, signatureMarker)
}

// FromSignedPaymasterData returns data that EntryPoint 0.9 hashes as signed, which is the form that typed data has.
// That form leaves the paymaster's signature out, so one byte stands in for it.
func FromSignedPaymasterData(signed []byte) []byte {
	data, isMarked := bytes.CutSuffix(signed, signatureMarker)
	if !isMarked || len(data) < paymasterHeadSize {
		return signed
	}
	return WithPaymasterSignature(data, []byte{0})
}

// withoutPaymasterSignature returns the part of the paymaster's data that the hash of EntryPoint 0.9 covers.
func withoutPaymasterSignature(paymasterAndData []byte) []byte {
	data, signature := CutPaymasterSignature(paymasterAndData)
	if signature == nil {
		return data
	}
	return slices.Concat(data, signatureMarker)
}

// CutPaymasterSignature undoes WithPaymasterSignature. The signature is nil if there is none.
func CutPaymasterSignature(paymasterAndData []byte) (data, signature []byte) {
	rest, isMarked := bytes.CutSuffix(paymasterAndData, signatureMarker)
	if !isMarked || len(rest) < paymasterHeadSize+lengthSize {
		return paymasterAndData, nil
	}
	end := len(rest) - lengthSize
	length := int(binary.BigEndian.Uint16(rest[end:]))
	// A length of zero means no signature, and the EntryPoint refuses one that is too long.
	if length == 0 || length > end-paymasterHeadSize {
		return paymasterAndData, nil
	}
	return rest[:end-length], rest[end-length : end]
}

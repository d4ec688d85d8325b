package abi

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/go-json-experiment/json/jsontext"
)

// ParseExample reads typed data that someone made up to try a descriptor on.
// Such data is rarely fit to sign: checksums are wrong and fields are missing.
// It is read as it was meant, so its hashes mean nothing. Never use it for a
// request.
func ParseExample(data []byte) (*TypedData, error) { return parseTypedData(data, true) }

// exampleDomain declares what an example's domain holds, whatever its types say.
func exampleDomain(declared []StructMember, domain jsontext.Value) []StructMember {
	for _, present := range membersPresent(domain) {
		if !slices.ContainsFunc(declared, func(m StructMember) bool { return m.Name == present.Name }) {
			declared = append(declared, present)
		}
	}
	return declared
}

// exampleValue makes the best of a value that does not fit its type.
func exampleValue(t *Type, text string) Value {
	switch t.Kind {
	case Address:
		if common.IsHexAddress(text) {
			return NewAddress(common.HexToAddress(text))
		}
	case Uint, Int:
		if n, ok := parseInteger(text); ok {
			return NewInteger(n)
		}
	case Bytes, FixedBytes:
		if data, err := hexutil.Decode(text); err == nil {
			return NewBytes(data)
		}
	}
	return NewText(text)
}

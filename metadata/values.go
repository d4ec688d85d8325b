package metadata

import (
	"math/big"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/abi"
)

// isListed reports whether a value equals one of a descriptor's constants.
func isListed(value abi.Value, constants []string) bool {
	text := value.String()
	number, isInteger := integerOf(value)
	return slices.ContainsFunc(constants, func(constant string) bool {
		switch {
		case value.Kind() == abi.String:
			return constant == text
		case value.Kind() == abi.Bytes && strings.HasPrefix(constant, "0x"), !isInteger:
			return strings.EqualFold(constant, text)
		}
		other := parseConstant(constant, integerValue)
		return other.Valid() && other.Big().Cmp(number) == 0
	})
}

// integerOf reads an integer, or a slice of bytes that holds one. A bytes32 is
// not a number: it is as likely to be a hash or an encrypted amount.
func integerOf(v abi.Value) (*big.Int, bool) {
	kind := v.Kind()
	isShortBytes := kind == abi.Bytes && len(v.Bytes()) <= common.HashLength
	if kind == abi.Uint || kind == abi.Int || isShortBytes {
		return v.Big(), true
	}
	return nil, false
}

// addressOf reads an address, 20 bytes, or an integer that packs an address
// below some flags, as routers do to save gas.
func addressOf(v abi.Value) (common.Address, bool) {
	isAddressSized := v.Kind() != abi.String && len(v.Bytes()) == common.AddressLength
	return v.Address(), v.Kind() == abi.Uint || isAddressSized
}

func uint64Of(v abi.Value) (uint64, bool) {
	if n, ok := integerOf(v); ok && n.IsUint64() {
		return n.Uint64(), true
	}
	return 0, false
}

func orZero(n *big.Int) *big.Int {
	if n == nil {
		return new(big.Int)
	}
	return n
}

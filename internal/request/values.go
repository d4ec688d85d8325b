package request

import (
	"encoding/hex"
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/verdict"
)

// exactBits is the size of the largest whole number that every JSON reader keeps exactly.
const exactBits = 53

var (
	wholeNumber = regexp.MustCompile(`^([0-9]{1,100}|0[xX][0-9a-fA-F]{1,100})$`)
	exponent    = regexp.MustCompile(`^[0-9.]+[eE]`)
)

// Address reads an address. One in mixed case must carry its EIP-55 checksum.
func Address(text string) (common.Address, error) {
	digits, err := hexBody(text)
	if err != nil {
		return common.Address{}, fmt.Errorf("%s is not an address: %w", verdict.Quote(text), err)
	}
	if len(digits) != 2*common.AddressLength {
		return common.Address{}, fmt.Errorf("%s is not an address: it has %d hex digits, not 40", verdict.Quote(text), len(digits))
	}
	address := common.HexToAddress(digits)
	mixedCase := digits != strings.ToLower(digits) && digits != strings.ToUpper(digits)
	if mixedCase && digits != address.Hex()[2:] {
		return common.Address{}, fmt.Errorf("%s fails its EIP-55 checksum, so a digit may be wrong; copy it again from its source", text)
	}
	return address, nil
}

// hexBody returns the digits after 0x.
func hexBody(text string) (string, error) {
	if !strings.HasPrefix(text, "0x") && !strings.HasPrefix(text, "0X") {
		return "", errors.New("it does not start with 0x")
	}
	if !isHexDigits(text[2:]) {
		return "", errors.New("it has a character that is not a hex digit")
	}
	return text[2:], nil
}

func isHexDigits(text string) bool { return strings.TrimLeft(text, "0123456789abcdefABCDEF") == "" }

func isHex(text string) bool {
	_, err := hexBody(text)
	return err == nil
}

func parseHex(text string) ([]byte, error) {
	if text == "" {
		return []byte{}, nil
	}
	digits, err := hexBody(text)
	if err != nil {
		return nil, fmt.Errorf("not hex data: %w", err)
	}
	if len(digits)%2 != 0 {
		return nil, fmt.Errorf("it has an odd number of hex digits (%d), so one is missing or extra", len(digits))
	}
	return hex.DecodeString(digits)
}

func parseHash(text string) (common.Hash, error) {
	data, err := parseHex(text)
	if err != nil {
		return common.Hash{}, err
	}
	if len(data) != common.HashLength {
		return common.Hash{}, fmt.Errorf("it has %d bytes, not 32", len(data))
	}
	return common.Hash(data), nil
}

// parseNumber reads a decimal or 0x number of at most the given size.
func parseNumber(text string, bits int) (*big.Int, error) {
	switch {
	case strings.HasPrefix(text, "-"):
		return nil, fmt.Errorf("%s is negative", verdict.Quote(text))
	case !wholeNumber.MatchString(text):
		return nil, fmt.Errorf("%s is not a whole number; write decimal digits or 0x hex, with amounts in wei", verdict.Quote(text))
	}
	number := new(big.Int)
	if digits, err := hexBody(text); err == nil {
		number.SetString(digits, 16)
	} else {
		number.SetString(text, 10)
	}
	if number.BitLen() > bits {
		return nil, fmt.Errorf("%s does not fit in %d bits", verdict.Quote(text), bits)
	}
	return number, nil
}

// The functions below read one JSON value each.

func asString(value jsontext.Value) (text string, err error) {
	if json.Unmarshal(value, &text) != nil {
		return "", errors.New("it must be a string")
	}
	return text, nil
}

func asBool(value jsontext.Value) (flag bool, err error) {
	if json.Unmarshal(value, &flag) != nil {
		return false, errors.New("it must be true or false")
	}
	return flag, nil
}

// inString makes a reader of a JSON string out of a parser of text.
func inString[T any](read func(string) (T, error)) func(jsontext.Value) (T, error) {
	return func(value jsontext.Value) (zero T, _ error) {
		text, err := asString(value)
		if err != nil {
			return zero, err
		}
		return read(text)
	}
}

var (
	asAddress = inString(Address)
	asBytes   = inString(parseHex)
	asHash    = inString(parseHash)
)

// oneOf makes a reader of a string that must be among the choices, in any letter case.
func oneOf[T ~string](choices []T) func(jsontext.Value) (T, error) {
	return inString(func(text string) (T, error) {
		choice := T(strings.ToLower(text))
		if !slices.Contains(choices, choice) {
			return "", fmt.Errorf("%s is none of %v", verdict.Quote(text), choices)
		}
		return choice, nil
	})
}

// asNumber reads a whole number of any size exactly: a string, a JSON number as Python writes it, or a BigNumber of ethers 5.
func asNumber(value jsontext.Value, bits int) (*big.Int, error) {
	if value.Kind() == jsontext.KindNumber {
		// Only a floating-point number is written so, and it may have been rounded already.
		if exponent.Match(value) {
			return nil, fmt.Errorf("%s has an exponent; send all its digits, as a string if need be", verdict.Clean(string(value), 80))
		}
		return parseNumber(string(value), bits)
	}
	if text, err := asString(value); err == nil {
		return parseNumber(text, bits)
	}
	if digits, isBigNumber := abi.BigNumberHex(value); isBigNumber {
		return parseNumber(digits, bits)
	}
	return nil, errors.New("it must be a number, or a string of digits")
}

func asAmount(value jsontext.Value) (verdict.Amount, error) {
	number, err := asNumber(value, 256)
	if err != nil {
		return verdict.Amount{}, err
	}
	return verdict.NewAmount(number), nil
}

// asOperationNonce refuses a JSON number that JavaScript rounds. A wallet would sign another nonce, which is no rival of this one.
func asOperationNonce(value jsontext.Value) (verdict.Amount, error) {
	nonce, err := asAmount(value)
	if err == nil && value.Kind() == '0' && abi.IsInexact(nonce.Big()) {
		return verdict.Amount{}, errInexactOperation
	}
	return nonce, err
}

// asGas is for the gas fields of a user operation, which are packed in pairs.
func asGas(value jsontext.Value) (verdict.Amount, error) {
	number, err := asNumber(value, 120)
	if err != nil {
		return verdict.Amount{}, err
	}
	return verdict.NewAmount(number), nil
}

func asChainNumber(value jsontext.Value) (uint64, error) {
	number, err := asNumber(value, exactBits)
	if err != nil {
		return 0, err
	}
	return number.Uint64(), nil
}

func asUint64(value jsontext.Value) (uint64, error) {
	number, err := asNumber(value, 64)
	if err != nil {
		return 0, err
	}
	return number.Uint64(), nil
}

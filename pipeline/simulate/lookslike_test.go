package simulate

import (
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"
)

const someAddress = "5a483205deb23cca059b35d90f4b05c57cf87c73"

func TestAddressesInCalldata(t *testing.T) {
	padded := func(digits string) string { return strings.Repeat("0", 64-len(digits)) + digits }
	for name, tc := range map[string]struct {
		arguments string
		want      int
	}{
		"an argument":                  {padded(someAddress), 1},
		"one that starts with zeros":   {padded("000000000022d473030f116ddee9f6b43ac78ba3"), 1},
		"an argument of an inner call": {padded("24") + "a9059cbb" + padded(someAddress), 1},
		"a trillion tokens":            {padded("c9f2c9cd04674edea40000000"), 0},
		"the largest 160-bit number":   {padded(strings.Repeat("f", 40)), 0},
		"a signature after its length": {padded("41") + strings.Repeat("a7", 65) + strings.Repeat("00", 31), 0},
		"a word that is cut short":     {padded(someAddress)[:62], 0},
	} {
		if got := addressesIn(common.FromHex("12345678" + tc.arguments)); len(got) != tc.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestNewAddressInAWrite(t *testing.T) {
	for name, tc := range map[string]struct {
		before, after string
		want          bool
	}{
		"in an empty slot":          {"", someAddress, true},
		"in the place of another":   {"5a48" + strings.Repeat("11", 18), someAddress, true},
		"below a flag and a time":   {"", "01664e1a83" + someAddress, true},
		"beside a flag that is set": {someAddress, "01" + someAddress, false},
		"a large total that grows":  {someAddress[:20] + strings.Repeat("11", 10), someAddress, false},
		"a hash":                    {"", someAddress[:24] + someAddress, false},
		"an amount":                 {"", "de0b6b3a7640000", false},
	} {
		if _, got := newAddressIn(write{before: common.HexToHash(tc.before), after: common.HexToHash(tc.after)}); got != tc.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

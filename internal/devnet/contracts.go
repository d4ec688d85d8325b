package devnet

import (
	_ "embed"
	"fmt"
	"math/big"
	"strings"
	"sync"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"
	json "github.com/go-json-experiment/json/v1"
)

// Run npm ci in ../../test/interop before generating.
//go:generate node ../../test/interop/compile.mjs contracts contracts.json

//go:embed contracts.json
var compiled []byte

var runtimeCode = sync.OnceValue(func() (code map[string]hexutil.Bytes) {
	must(json.Unmarshal(compiled, &code))
	return code
})

// Code returns the runtime code of one of the contracts in the contracts folder.
func Code(name string) []byte {
	code, ok := runtimeCode()[name]
	if !ok {
		panic("devnet has no contract " + name)
	}
	return code
}

// At returns the address at which every devnet has the named contract.
func At(name string) common.Address {
	// Code panics on a name that is misspelt, which would otherwise give an empty address.
	Code(name)
	return common.BytesToAddress(crypto.Keccak256([]byte("devnet contract " + name)))
}

// Calldata encodes a call without tuples, with go-ethereum's encoder. An int
// stands for a uint256.
func Calldata(signature string, arguments ...any) hexutil.Bytes {
	name, list, _ := strings.Cut(strings.TrimSuffix(signature, ")"), "(")
	var inputs abi.Arguments
	for i, typeName := range strings.FieldsFunc(list, func(r rune) bool { return r == ',' }) {
		t, err := abi.NewType(typeName, "", nil)
		must(err)
		inputs = append(inputs, abi.Argument{Type: t})
		if n, ok := arguments[i].(int); ok {
			arguments[i] = big.NewInt(int64(n))
		}
	}
	packed, err := inputs.Pack(arguments...)
	must(err)
	return append(crypto.Keccak256(fmt.Appendf(nil, "%s(%s)", name, list))[:4], packed...)
}

// Units returns whole tokens in base units.
func Units(whole int64, decimals int64) *big.Int {
	scale := new(big.Int).Exp(big.NewInt(10), big.NewInt(decimals), nil)
	return scale.Mul(scale, big.NewInt(whole))
}

// must is for mistakes in a test's own constants.
func must(err error) {
	if err != nil {
		panic(err)
	}
}

//go:build interop

package interop

import (
	"fmt"
	"math/big"
	"reflect"
	"strings"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

type (
	list   = []any // an ABI array or tuple
	object = map[string]any
)

// call is gt.Call for any signature, tuples included.
func call(to common.Address, signature string, arguments ...any) gt.Tx {
	return gt.Tx{To: to, Data: calldata(signature, arguments...)}
}

func calldata(signature string, arguments ...any) hexutil.Bytes {
	_, types, _ := strings.Cut(strings.TrimSuffix(signature, ")"), "(")
	return append(crypto.Keccak256([]byte(signature))[:4], encode(types, arguments...)...)
}

// encode is abi.encode, by geth's encoder and not by the product's.
func encode(types string, values ...any) hexutil.Bytes {
	var inputs abi.Arguments
	var typed []any
	for i, input := range must(abi.ParseSelector("f(" + types + ")")).Inputs {
		t := must(abi.NewType(input.Type, "", input.Components))
		value := reflect.New(t.GetType()).Elem()
		assign(value, values[i])
		inputs = append(inputs, abi.Argument{Type: t})
		typed = append(typed, value.Interface())
	}
	return must(inputs.Pack(typed...))
}

// assign stores a loosely typed value in the Go type that geth wants.
func assign(to reflect.Value, from any) {
	items, isList := from.(list)
	switch {
	case isList && to.Kind() == reflect.Struct:
		for i := range to.NumField() {
			assign(to.Field(i), items[i])
		}
	case isList:
		to.Set(reflect.MakeSlice(to.Type(), len(items), len(items)))
		for i, item := range items {
			assign(to.Index(i), item)
		}
	case to.Kind() == reflect.Pointer:
		to.Set(reflect.ValueOf(integer(from)))
	case from != nil:
		to.Set(reflect.ValueOf(from).Convert(to.Type()))
	}
}

// integer reads any kind of integer. Nil is zero.
func integer(n any) *big.Int {
	if n == nil || n == (*big.Int)(nil) {
		return new(big.Int)
	}
	parsed, ok := new(big.Int).SetString(fmt.Sprint(n), 0)
	if !ok {
		panic(fmt.Sprintf("%v is no integer", n))
	}
	return parsed
}

func quantity(n any) string { return hexutil.EncodeBig(integer(n)) }

// must is for mistakes in a test's own constants.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

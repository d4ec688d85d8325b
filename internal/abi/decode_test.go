package abi

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"math/big"
	"reflect"
	"slices"
	"strings"
	"testing"

	geth "github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"
	"pgregory.net/rapid"
)

// A fixed seed makes every run draw the same cases. -rapid.seed=0 draws others.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "7730"); err != nil {
		panic(err)
	}
	m.Run()
}

// words joins numbers in hex as words. One that ends in "_" is padded on the right.
func words(text string) (data []byte) {
	for word := range strings.FieldsSeq(text) {
		if digits, ok := strings.CutSuffix(word, "_"); ok {
			data = append(data, common.RightPadBytes(common.FromHex(digits), wordSize)...)
		} else {
			data = append(data, common.HexToHash(word).Bytes()...)
		}
	}
	return data
}

func TestParseFunction(t *testing.T) {
	for signature, want := range map[string]string{
		"transfer(address to,uint256 value)":                   "transfer(address,uint256) a9059cbb",
		" function transfer( address payable to, uint value )": "transfer(address,uint256) a9059cbb",
		"deposit()": "deposit() d0e30db0",
		"aggregate3(tuple(address,bool,bytes data)[] calldata calls)": "aggregate3((address,bool,bytes)[]) 82ad56cb",
		"bar(bytes3[2])": "bar(bytes3[2]) fce353f6",
	} {
		f, err := ParseFunction(signature)
		if err != nil || fmt.Sprintf("%s %x", f.Signature, f.Selector) != want {
			t.Errorf("%s: got %v, %v, want %s", signature, f, err, want)
		}
	}
	for _, signature := range []string{
		"", "f", "(bool)", "f(", "f(bool,)", "f(bool) x", "f(uint7)", "f(bytes33)", "f(Order o)", "f(bool a,bool a)", "f(bool a b)",
		"f(()[])", "f(bool[0])", "f(bool[01])", "f(bool[99999999999])", "f(bool[9999][9999])",
		"f(bool" + strings.Repeat("[]", MaxDepth) + ")", "f" + strings.Repeat("(", 1<<20),
	} {
		if _, err := ParseFunction(signature); err == nil {
			t.Errorf("%.40s was accepted", signature)
		}
	}
}

func TestDecode(t *testing.T) {
	ones := strings.Repeat("f", 64)
	// A thousand offsets lead to one tail, of a thousand words.
	sharedOffsets := "20 3e8" + strings.Repeat(" 7d00", 1000)
	longTail := strings.Repeat(" 1", 1000)
	for name, tc := range map[string]struct {
		types string
		data  []byte
		want  string
		err   error
	}{
		"Solidity's own example": {
			"uint256,uint32[],bytes10,bytes", words("123 80 31323334353637383930_ e0 2 456 789 d 48656c6c6f2c20776f726c6421_"),
			"(291, [1110, 1929], 0x31323334353637383930, 0x48656c6c6f2c20776f726c6421)", nil,
		},
		"negative":           {"int8", words(ones), "(-1)", nil},
		"attribution suffix": {"bool", append(words("1"), "tag"...), "(true)", nil},
		"dirty address": {
			"address", words("1" + strings.Repeat("0", 39) + "1"), "(0x0000000000000000000000000000000000000001)", ErrNonCanonical,
		},
		"dirty integer":       {"uint8", words("105"), "(5)", ErrNonCanonical},
		"sign not extended":   {"int8", words("ff"), "(-1)", ErrNonCanonical},
		"dirty fixed bytes":   {"bytes1", words("aabb_"), "(0xaa)", ErrNonCanonical},
		"boolean of two":      {"bool", words("2"), "(true)", ErrNonCanonical},
		"dirty byte padding":  {"bytes", words("20 1 aabb_"), "(0xaa)", ErrNonCanonical},
		"no byte padding":     {"bytes", append(words("20 1"), 0xaa), "(0xaa)", ErrNonCanonical},
		"gap before a tail":   {"bytes", words("40 dead 1 aa_"), "(0xaa)", ErrNonCanonical},
		"shared tail":         {"bytes,bytes", words("40 40 1 aa_"), "(0xaa, 0xaa)", ErrNonCanonical},
		"truncated":           {"uint256,uint256", words("1 2")[:63], "", ErrMalformed},
		"offset past the end": {"bytes", words("40 0"), "", ErrMalformed},
		"huge length":         {"bytes", words("20 " + ones), "", ErrMalformed},
		"length that wraps":   {"uint256[]", words("20 10000000000000001 1"), "", ErrMalformed},
		"huge fixed array":    {"uint256[1000000]", words("1"), "", ErrMalformed},
		"amplified arrays":    {"uint256[][]", words(sharedOffsets + " 3e8" + longTail), "", ErrMalformed},
		"amplified bytes":     {"bytes[]", words(sharedOffsets + " 7d00" + longTail), "", ErrMalformed},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := MustTuple(tc.types).Decode(tc.data)
			if got.String() != tc.want || !errors.Is(err, tc.err) {
				t.Errorf("got %.80s, %v, want %s, %v", got, err, tc.want, tc.err)
			}
		})
	}
}

func TestDecodeChecksTheSelector(t *testing.T) {
	for _, data := range []string{"", "d0e30d", "d0e30db1"} {
		if _, err := MustFunction("deposit()").Decode(common.FromHex(data)); !errors.Is(err, ErrMalformed) {
			t.Errorf("%q: error = %v", data, err)
		}
	}
}

func TestMissingValuesReadAsZero(t *testing.T) {
	args, _ := MustTuple("uint256 n").Decode(words("1"))
	for _, v := range []Value{args.Field("m").Index(0).Field("x"), args.Index(-1), args.Index(1), args.Field("n").Field("n")} {
		if v.Valid() || v.Big().Sign() != 0 || v.Bool() || v.Len() != 0 || v.Address() != (common.Address{}) || v.Type().Kind != Invalid {
			t.Errorf("%v is not the zero value", v)
		}
	}
}

func drawType(t *rapid.T, depth int) (spec geth.ArgumentMarshaling, spelling string) {
	spelling = rapid.SampledFrom(strings.Fields("uint8 uint256 int24 int256 address bool bytes3 bytes32 bytes string")).Draw(t, "type")
	spec.Type = spelling
	if depth > 0 && rapid.Bool().Draw(t, "tuple") {
		var parts []string
		for i := range rapid.IntRange(1, 3).Draw(t, "members") {
			m, part := drawType(t, depth-1)
			m.Name = fmt.Sprint("m", i)
			spec.Components = append(spec.Components, m)
			parts = append(parts, part)
		}
		spec.Type = "tuple"
		spelling = "(" + strings.Join(parts, ",") + ")"
	}
	dimensions := rapid.SampledFrom([]string{"", "", "[]", "[2]", "[][2]", "[1][]"}).Draw(t, "dimensions")
	spec.Type += dimensions
	return spec, spelling + dimensions
}

// fill draws a value for geth to encode, and returns how it should read.
func fill(t *rapid.T, typ geth.Type, value reflect.Value) string {
	var parts []string
	switch typ.T {
	case geth.TupleTy:
		for i, elem := range typ.TupleElems {
			parts = append(parts, fill(t, *elem, value.Field(i)))
		}
		return "(" + strings.Join(parts, ", ") + ")"
	case geth.SliceTy, geth.ArrayTy:
		n := rapid.IntRange(0, 3).Draw(t, "length")
		if typ.T == geth.SliceTy {
			value.Set(reflect.MakeSlice(value.Type(), n, n))
		}
		for i := range value.Len() {
			parts = append(parts, fill(t, *typ.Elem, value.Index(i)))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case geth.BoolTy:
		value.SetBool(rapid.Bool().Draw(t, "bool"))
	case geth.StringTy:
		value.SetString(rapid.String().Draw(t, "string"))
		return fmt.Sprintf("%q", value)
	case geth.BytesTy:
		value.SetBytes(rapid.SliceOfN(rapid.Byte(), 0, 70).Draw(t, "bytes"))
		return fmt.Sprintf("0x%x", value)
	case geth.FixedBytesTy, geth.AddressTy:
		reflect.Copy(value, reflect.ValueOf(rapid.SliceOfN(rapid.Byte(), 32, 32).Draw(t, "word")))
		if typ.T == geth.FixedBytesTy {
			return fmt.Sprintf("0x%x", value)
		}
	case geth.IntTy:
		value.Set(reflect.ValueOf(new(big.Int).Lsh(big.NewInt(int64(rapid.Int16().Draw(t, "int"))), uint(typ.Size-16))))
	case geth.UintTy:
		n := rapid.Uint8().Draw(t, "uint")
		if typ.Size == 8 {
			value.SetUint(uint64(n))
		} else {
			value.Set(reflect.ValueOf(new(big.Int).Lsh(big.NewInt(int64(n)), 248)))
		}
	}
	return fmt.Sprint(value.Interface())
}

// What geth encodes reads back whole, and no other bytes pass for the same value.
func TestDecodeAgreesWithGeth(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		spec, spelling := drawType(t, 2)
		theirs, err := geth.NewType(spec.Type, "", spec.Components)
		if err != nil {
			t.Fatal(err)
		}
		value := reflect.New(theirs.GetType()).Elem()
		want := "(" + fill(t, theirs, value) + ")"
		data, err := geth.Arguments{{Type: theirs}}.Pack(value.Interface())
		if err != nil {
			t.Fatal(err)
		}
		ours := MustTuple(spelling)
		if got, err := ours.Decode(data); err != nil || got.String() != want {
			t.Fatalf("%s: got %s, %v, want %s", spelling, got, err, want)
		}
		at := rapid.IntRange(0, len(data)-1).Draw(t, "byte")
		if _, err := ours.Decode(data[:at]); err == nil {
			t.Fatalf("%s: accepted %d of %d bytes", spelling, at, len(data))
		}
		changed := slices.Clone(data)
		changed[at] ^= rapid.ByteMin(1).Draw(t, "bits")
		if got, err := ours.Decode(changed); err == nil && got.String() == want {
			t.Fatalf("%s: byte %d makes no difference", spelling, at)
		}
	})
}

func FuzzDecode(f *testing.F) {
	f.Add("uint256 n,uint32[] list,bytes10,bytes", words("123 80 31_ e0 2 456 789 1 48_"))
	f.Add("(address to,string[2])[],int8", words("40 1 1 20 aa 40 40 60 0 0"))
	f.Fuzz(func(t *testing.T, parameters string, data []byte) {
		typ, err := ParseTuple(parameters)
		if err != nil {
			return
		}
		if again := MustFunction("f" + typ.String()); again.Inputs.String() != typ.String() {
			t.Errorf("%s reads back as %s", typ, again.Inputs)
		}
		before := slices.Clone(data)
		v, err := typ.Decode(data)
		if v.Valid() == errors.Is(err, ErrMalformed) || !bytes.Equal(data, before) {
			t.Errorf("got %s, %v", v, err)
		}
	})
}

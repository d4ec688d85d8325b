package abi

import (
	"math/big"
	"strconv"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/common/math"
)

// Value is an argument, or a part of a typed message. It shares memory with
// the data that it was read from.
//
// No method panics. A part that does not exist is the zero Value, which is not
// [Value.Valid] and reads as zero, so look-ups can be chained.
type Value struct {
	typ   *Type
	data  []byte  // as [Value.Bytes] returns it
	items []Value // of an Array or a Tuple
}

// NewAddress returns an address.
func NewAddress(a common.Address) Value { return Value{typ: elementary["address"], data: a[:]} }

// NewBytes returns a byte string.
func NewBytes(b []byte) Value { return Value{typ: elementary["bytes"], data: b} }

// NewText returns a string.
func NewText(s string) Value { return Value{typ: elementary["string"], data: []byte(s)} }

// NewBool returns a boolean.
func NewBool(b bool) Value {
	word := make([]byte, wordSize)
	if b {
		word[wordSize-1] = 1
	}
	return Value{typ: elementary["bool"], data: word}
}

// NewInteger returns a uint256, or an int256 if n is negative. It is invalid if
// n fits neither.
func NewInteger(n *big.Int) Value {
	if n.Sign() < 0 {
		return integer(elementary["int256"], n)
	}
	return integer(elementary["uint256"], n)
}

func integer(typ *Type, n *big.Int) Value {
	if !fits(typ, n) {
		return Value{}
	}
	return Value{typ: typ, data: math.U256Bytes(new(big.Int).Set(n))}
}

// fits reports whether n is in the range of an integer type.
func fits(typ *Type, n *big.Int) bool {
	bits := 8 * typ.Size
	if typ.Kind != Int {
		return n.Sign() >= 0 && n.BitLen() <= bits
	}
	if n.Sign() < 0 {
		// In two's complement, the negative range is the bitwise complement of the rest.
		return new(big.Int).Not(n).BitLen() < bits
	}
	return n.BitLen() < bits
}

// Valid reports whether the value exists.
func (v Value) Valid() bool { return v.typ != nil }

// Type returns the value's type, whose Kind is Invalid if it has none.
func (v Value) Type() Type {
	if v.typ == nil {
		return Type{}
	}
	return *v.typ
}

// Kind is short for Type().Kind.
func (v Value) Kind() Kind {
	if v.typ == nil {
		return Invalid
	}
	return v.typ.Kind
}

// Field returns a tuple's member of that name.
func (v Value) Field(name string) Value {
	if v.Kind() == Tuple && name != "" {
		for i := range v.typ.Members {
			if v.typ.Members[i].Name == name {
				return v.items[i]
			}
		}
	}
	return Value{}
}

// Index returns an item of an array or a tuple.
func (v Value) Index(i int) Value {
	if i < 0 || i >= len(v.items) {
		return Value{}
	}
	return v.items[i]
}

// Len counts the items of an array or a tuple.
func (v Value) Len() int { return len(v.items) }

// Items returns the items of an array or a tuple.
func (v Value) Items() []Value { return v.items }

// Bytes returns the content of bytes or a string, the 20 bytes of an address,
// or the whole word of an integer or a boolean. The caller must not change it.
func (v Value) Bytes() []byte { return v.data }

// Text returns a string. It may be any bytes at all.
func (v Value) Text() string { return string(v.data) }

// Address returns an address, or the last 20 bytes of anything else.
func (v Value) Address() common.Address { return common.BytesToAddress(v.data) }

// Bool reports whether any bit is set.
func (v Value) Bool() bool { return !filledWith(v.data, 0) }

// Big returns an integer that the caller may change. Bytes read as big-endian.
func (v Value) Big() *big.Int {
	n := new(big.Int).SetBytes(v.data)
	if v.Kind() == Int && v.data[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(common.Big1, 8*wordSize))
	}
	return n
}

// String writes the value in full: an address with its checksum, an integer in
// decimal, bytes in hex, and a string as it is, uncleaned.
func (v Value) String() string {
	switch v.Kind() {
	case Uint, Int:
		return v.Big().String()
	case Address:
		return v.Address().Hex()
	case Bool:
		return strconv.FormatBool(v.Bool())
	case FixedBytes, Bytes:
		return hexutil.Encode(v.data)
	case String:
		return v.Text()
	case Array:
		return "[" + v.list() + "]"
	case Tuple:
		return "(" + v.list() + ")"
	}
	return ""
}

func (v Value) list() string {
	parts := make([]string, len(v.items))
	for i, item := range v.items {
		parts[i] = item.String()
		if item.Kind() == String {
			// Without quotes, one string could pass for several items.
			parts[i] = strconv.Quote(parts[i])
		}
		if v.Kind() == Tuple && v.typ.Members[i].Name != "" {
			parts[i] = v.typ.Members[i].Name + ": " + parts[i]
		}
	}
	return strings.Join(parts, ", ")
}

func filledWith(data []byte, fill byte) bool {
	for _, b := range data {
		if b != fill {
			return false
		}
	}
	return true
}

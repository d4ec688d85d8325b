package metadata

import (
	"errors"
	"math/big"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/common/math"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/verdict"
)

var errUndefined = errors.New("not defined in the descriptor")

// sort is what a format or a parameter needs its value to be.
type sort string

const (
	nothing   sort = "nothing" // the value is never read
	anything  sort = "anything"
	anInteger sort = "an integer"
	anAddress sort = "an address"
	someBytes sort = "bytes"
)

// source is where a field or a parameter gets its value: from a constant, from
// the data, or from a map whose key is in the data.
type source struct {
	constant *abi.Value
	path     dataPath
	table    table
}

func (s source) given() bool { return s.constant != nil || s.path != nil }

// source compiles a pair of keys such as token and tokenPath.
func (c *compiler) source(constant, path *node, scope dataPath, want sort) source {
	switch {
	case constant != nil && path != nil:
		c.fail("both a constant and the path %s are given for one value", verdict.Quote(path.text()))
	case isReference(path.text()):
		constant = path
	case path != nil:
		p := c.path(path.text(), scope)
		c.lint.use(p, want)
		return source{path: append(dataPath{}, p...)}
	}
	switch {
	case constant == nil:
		return source{}
	case constant.isObject():
		key := c.path(constant.get("keyPath").text(), scope)
		if constant.get("map") == nil || len(key) == 0 {
			c.fail("a map reference needs map and keyPath")
		}
		c.lint.use(key, anything)
		return source{path: key, table: c.table(c.resolve(constant.get("map")).get("values"), want)}
	}
	return source{constant: new(c.constant(constant, want))}
}

func (c *compiler) constant(n *node, want sort) abi.Value {
	text := c.text(n)
	v := parseConstant(text, want)
	switch {
	case v.Valid():
	case isReference(n.text()): // such as a placeholder that an includer is to replace
		c.fail("%s is %w as %s", verdict.Quote(n.text()), errUndefined, want)
	default:
		c.fail("%s is not %s", verdict.Quote(text), want)
	}
	return v
}

func parseConstant(text string, want sort) abi.Value {
	switch want {
	case anInteger:
		digits, negative := strings.CutPrefix(text, "-")
		if len(digits) > 100 || digits == "" {
			break
		}
		if n, ok := math.ParseBig256(digits); ok {
			if negative {
				n.Neg(n)
			}
			return abi.NewInteger(n)
		}
	case someBytes:
		if data, err := hexutil.Decode(text); err == nil {
			return abi.NewBytes(data)
		}
	default:
		if strings.HasPrefix(text, "0x") && common.IsHexAddress(text) {
			return abi.NewAddress(common.HexToAddress(text))
		}
		if want == anything || want == nothing {
			return abi.NewText(text)
		}
	}
	return abi.Value{}
}

// table is an enum or a map. Its keys match without regard to case, since
// authors write True, and addresses with or without a checksum.
type table map[string]abi.Value

// tableKey lets the fields that use one enum share one table.
type tableKey struct {
	entries *node
	want    sort
}

func (c *compiler) table(entries *node, want sort) table {
	if t, ok := c.tables[tableKey{entries, want}]; ok {
		return t
	}
	t := table{}
	for key, value := range entries.all() {
		t[key] = c.constant(value, want)
		if lower := strings.ToLower(key); entries.get(lower) == nil {
			t[lower] = t[key]
		}
	}
	c.tables[tableKey{entries, want}] = t
	return t
}

// find returns an invalid value if there is no entry.
func (t table) find(key abi.Value) abi.Value {
	spellings := []string{key.String(), strings.ToLower(key.String())}
	if n, ok := integerOf(key); ok {
		spellings = append(spellings, n.String())
	}
	for _, spelling := range spellings {
		if v, ok := t[spelling]; ok {
			return v
		}
	}
	return abi.Value{}
}

// listed reports whether v equals one of a descriptor's constants.
func listed(v abi.Value, constants []string) bool {
	text := v.String()
	n, isInteger := integerOf(v)
	return slices.ContainsFunc(constants, func(constant string) bool {
		switch {
		case v.Kind() == abi.String:
			return constant == text
		case v.Kind() == abi.Bytes && strings.HasPrefix(constant, "0x"), !isInteger:
			return strings.EqualFold(constant, text)
		}
		other := parseConstant(constant, anInteger)
		return other.Valid() && other.Big().Cmp(n) == 0
	})
}

// integerOf reads an integer, or a slice of bytes that holds one. A bytes32 is
// not a number: it is as likely to be a hash or an encrypted amount.
func integerOf(v abi.Value) (*big.Int, bool) {
	if kind := v.Kind(); kind == abi.Uint || kind == abi.Int || kind == abi.Bytes && len(v.Bytes()) <= common.HashLength {
		return v.Big(), true
	}
	return nil, false
}

// addressOf reads an address, 20 bytes, or an integer that packs an address
// below some flags, as routers do to save gas.
func addressOf(v abi.Value) (common.Address, bool) {
	return v.Address(), v.Kind() == abi.Uint || v.Kind() != abi.String && len(v.Bytes()) == common.AddressLength
}

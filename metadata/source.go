package metadata

import (
	"errors"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/common/math"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/verdict"
)

var errUndefined = errors.New("not defined in the descriptor")

// valueType is what a format or a parameter needs its value to be.
type valueType string

const (
	// unusedValue is the type of a value that is never read.
	unusedValue  valueType = "nothing"
	anyValue     valueType = "anything"
	integerValue valueType = "an integer"
	addressValue valueType = "an address"
	bytesValue   valueType = "bytes"
)

// source is where a field or a parameter gets its value: from a constant, from
// the data, or from a map whose key is in the data.
type source struct {
	constant *abi.Value
	path     dataPath
	table    table
}

func (s source) isGiven() bool { return s.constant != nil || s.path != nil }

// source compiles a pair of keys such as token and tokenPath.
func (c *compiler) source(constant, path *node, scope dataPath, want valueType) source {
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
		c.lint.use(key, anyValue)
		return source{path: key, table: c.table(c.resolve(constant.get("map")).get("values"), want)}
	}
	return source{constant: new(c.constant(constant, want))}
}

func (c *compiler) constant(spec *node, want valueType) abi.Value {
	text := c.text(spec)
	value := parseConstant(text, want)
	switch {
	case value.Valid():
		return value
	case isReference(spec.text()):
		// The constant may be a placeholder that an including file is to replace.
		c.fail("%s is %w as %s", verdict.Quote(spec.text()), errUndefined, want)
	default:
		c.fail("%s is not %s", verdict.Quote(text), want)
	}
	return value
}

// parseConstant returns an invalid value if the text is not what is wanted.
func parseConstant(text string, want valueType) abi.Value {
	switch want {
	case integerValue:
		return parseInteger(text)
	case bytesValue:
		data, err := hexutil.Decode(text)
		if err != nil {
			return abi.Value{}
		}
		return abi.NewBytes(data)
	}
	if strings.HasPrefix(text, "0x") && common.IsHexAddress(text) {
		return abi.NewAddress(common.HexToAddress(text))
	}
	if want == anyValue || want == unusedValue {
		return abi.NewText(text)
	}
	return abi.Value{}
}

func parseInteger(text string) abi.Value {
	digits, negative := strings.CutPrefix(text, "-")
	if len(digits) > 100 || digits == "" {
		return abi.Value{}
	}
	n, ok := math.ParseBig256(digits)
	if !ok {
		return abi.Value{}
	}
	if negative {
		n.Neg(n)
	}
	return abi.NewInteger(n)
}

package abi

import (
	"bytes"
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/clearwatch/clearwatch/verdict"
)

var (
	decimalInteger = regexp.MustCompile(`^-?[0-9]{1,100}$`)
	hexInteger     = regexp.MustCompile(`^0x[0-9a-fA-F]{1,100}$`)
	// JavaScript rounds larger numbers, so its wallets would sign another value.
	maxJSONNumber = big.NewInt(1 << 53)
)

// jsonReader reads typed values from JSON that is known to be well formed.
type jsonReader struct {
	in         *jsontext.Decoder
	root       string
	valuesLeft int
	isExample  bool // as [ParseExample] reads it
}

func readStruct(structs Structs, name, root string, data jsontext.Value, isExample bool) (Value, error) {
	typ, err := structs.Resolve(name)
	if err != nil {
		return Value{}, err
	}
	reader := jsonReader{
		in:         jsontext.NewDecoder(bytes.NewBuffer(data)),
		root:       root,
		valuesLeft: maxValues,
		isExample:  isExample,
	}
	value, err := reader.value(&typ)
	if err != nil {
		return Value{}, fmt.Errorf("%s: %w", verdict.Quote(reader.location()), err)
	}
	return value, nil
}

// location names the value last read, as in "message.items[2].token".
func (r *jsonReader) location() string {
	var path strings.Builder
	path.WriteString(r.root)
	for token := range r.in.StackPointer().Tokens() {
		if _, err := strconv.Atoi(token); err == nil {
			path.WriteString("[" + token + "]")
		} else {
			path.WriteString("." + token)
		}
	}
	return path.String()
}

func (r *jsonReader) value(typ *Type) (Value, error) {
	r.valuesLeft--
	if r.valuesLeft < 0 {
		return Value{}, fmt.Errorf("there are more than %d values", maxValues)
	}
	token, err := r.in.ReadToken()
	if err != nil {
		return Value{}, explainJSON(err)
	}
	kind := token.Kind()
	switch {
	case typ.Kind == Tuple && kind == '{':
		return r.object(typ)
	case typ.Kind == Array && kind == '[':
		return r.array(typ)
	}
	value, err := readScalar(typ, token)
	isScalar := kind != '{' && kind != '['
	if err != nil && r.isExample && isScalar {
		return exampleValue(typ, token.String()), nil
	}
	return value, err
}

func readScalar(typ *Type, token jsontext.Token) (Value, error) {
	kind := token.Kind()
	isString := kind == '"'
	isNumber := kind == '0'
	switch {
	case typ.Kind == Bool && (kind == 't' || kind == 'f'):
		return NewBool(token.Bool()), nil
	case typ.Kind == String && isString:
		return NewText(token.String()), nil
	case (typ.Kind == Uint || typ.Kind == Int) && (isString || isNumber):
		return readInteger(typ, token.String(), isNumber)
	case (typ.Kind == Address || typ.Kind == Bytes || typ.Kind == FixedBytes) && isString:
		return readHex(typ, token.String())
	}
	return Value{}, fmt.Errorf("%s is the wrong kind of JSON value for type %s", verdict.Quote(token.String()), verdict.Quote(typ.String()))
}

func (r *jsonReader) object(typ *Type) (Value, error) {
	positions := make(map[string]int, len(typ.Members))
	for i, m := range typ.Members {
		positions[m.Name] = i
	}
	items := make([]Value, len(typ.Members))
	for {
		key, err := r.in.ReadToken()
		if err != nil {
			return Value{}, explainJSON(err)
		}
		if key.Kind() == '}' {
			break
		}
		if i, declared := positions[key.String()]; declared {
			items[i], err = r.value(typ.Members[i].Type)
		} else {
			err = r.in.SkipValue()
		}
		if err != nil {
			return Value{}, err
		}
	}
	for i, item := range items {
		if !item.Valid() && !r.isExample {
			return Value{}, fmt.Errorf("the field %s is missing", verdict.Quote(typ.Members[i].Name))
		}
	}
	return Value{typ: typ, items: items}, nil
}

func (r *jsonReader) array(typ *Type) (Value, error) {
	var items []Value
	for r.in.PeekKind() != ']' {
		item, err := r.value(typ.Elem)
		if err != nil {
			return Value{}, err
		}
		items = append(items, item)
	}
	if _, err := r.in.ReadToken(); err != nil {
		return Value{}, explainJSON(err)
	}
	if typ.Size != 0 && len(items) != typ.Size && !r.isExample {
		return Value{}, fmt.Errorf("it has %d items and its type has %d", len(items), typ.Size)
	}
	return Value{typ: typ, items: items}, nil
}

func readInteger(typ *Type, text string, isJSONNumber bool) (Value, error) {
	number, ok := parseInteger(text)
	if !ok {
		return Value{}, fmt.Errorf("%s is not a whole number in decimal digits or 0x hex", verdict.Quote(text))
	}
	if isJSONNumber && number.CmpAbs(maxJSONNumber) > 0 {
		return Value{}, fmt.Errorf("the JSON number %s is above 2^53, where wallets round; send it as a string", text)
	}
	value := integer(typ, number)
	if !value.Valid() {
		return Value{}, fmt.Errorf("%s is out of range for %s", text, typ.Name)
	}
	return value, nil
}

func parseInteger(text string) (*big.Int, bool) {
	switch {
	case decimalInteger.MatchString(text):
		return new(big.Int).SetString(text, 10)
	case hexInteger.MatchString(text):
		return new(big.Int).SetString(text[2:], 16)
	}
	return nil, false
}

func readHex(typ *Type, text string) (Value, error) {
	data, err := hexutil.Decode(text)
	switch {
	case !strings.HasPrefix(text, "0x"):
		return Value{}, fmt.Errorf("%s must be hex that starts with 0x, for type %s", verdict.Quote(text), typ.Name)
	case errors.Is(err, hexutil.ErrOddLength):
		return Value{}, fmt.Errorf("%s has an odd number of hex digits", verdict.Quote(text))
	case err != nil:
		return Value{}, fmt.Errorf("%s is not hex", verdict.Quote(text))
	case typ.Kind != Bytes && len(data) != typ.Size:
		return Value{}, fmt.Errorf("%s has %d bytes and type %s has %d", verdict.Quote(text), len(data), typ.Name, typ.Size)
	case typ.Kind == Address && isMixedCase(text[2:]) && common.Address(data).Hex() != text:
		return Value{}, fmt.Errorf("address %s has a bad checksum", text)
	}
	return Value{typ: typ, data: data}, nil
}

func isMixedCase(digits string) bool {
	return digits != strings.ToLower(digits) && digits != strings.ToUpper(digits)
}

// appendJSON writes a value so that a jsonReader reads it back.
func appendJSON(out []byte, value Value) ([]byte, error) {
	switch value.Kind() {
	case Bool:
		return strconv.AppendBool(out, value.Bool()), nil
	case Tuple:
		return appendItems(out, value, '{', '}')
	case Array:
		return appendItems(out, value, '[', ']')
	}
	return jsontext.AppendQuote(out, value.String())
}

// appendItems writes the items of an array, or the names and values of a tuple.
func appendItems(out []byte, value Value, opening, closing byte) ([]byte, error) {
	var err error
	out = append(out, opening)
	for i, item := range value.items {
		if i > 0 {
			out = append(out, ',')
		}
		if value.Kind() == Tuple {
			out, err = jsontext.AppendQuote(out, value.typ.Members[i].Name)
			if err != nil {
				return nil, err
			}
			out = append(out, ':')
		}
		out, err = appendJSON(out, item)
		if err != nil {
			return nil, err
		}
	}
	return append(out, closing), nil
}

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
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/clearwatch/clearwatch/verdict"
)

var (
	decimalInteger = regexp.MustCompile(`^-?[0-9]{1,100}$`)
	hexInteger     = regexp.MustCompile(`^0x[0-9a-fA-F]{1,100}$`)
)

// exactBits is the size of the largest whole number that JavaScript reads from JSON without rounding it.
const exactBits = 53

// jsonReader reads typed values from JSON that is known to be well formed.
type jsonReader struct {
	in         *jsontext.Decoder
	root       string
	valuesLeft int
	isExample  bool // as [ParseExample] reads it
	// isArgument is set for a function's argument, in which a tuple may also be a list of its members.
	isArgument bool
	// largeNumbers are the JSON numbers read so far that JavaScript may round.
	largeNumbers []*big.Int
}

func (r *jsonReader) readStruct(structs Structs, name, root string, data jsontext.Value) (Value, error) {
	typ, err := structs.Resolve(name)
	if err != nil {
		return Value{}, err
	}
	return r.read(&typ, root, data)
}

// read reads a whole document. Its errors call that root.
func (r *jsonReader) read(typ *Type, root string, data jsontext.Value) (Value, error) {
	r.in = jsontext.NewDecoder(bytes.NewBuffer(data))
	r.root = root
	r.valuesLeft = maxValues
	value, err := r.value(typ)
	if err != nil {
		return Value{}, fmt.Errorf("%s: %w", verdict.Quote(r.location()), err)
	}
	return value, nil
}

// ParseArgument reads one argument of a function as ethers takes it from JSON. Its errors call it by the name.
func (t Type) ParseArgument(name string, data jsontext.Value) (Value, error) {
	if !data.IsValid() {
		return Value{}, fmt.Errorf("%s is not JSON", verdict.Quote(name))
	}
	reader := jsonReader{isArgument: true}
	value, err := reader.read(&t, name, data)
	if len(reader.largeNumbers) > 0 {
		return Value{}, fmt.Errorf("%s has a number of 2^53 or more, which JavaScript rounds; put it in quotes", verdict.Quote(name))
	}
	return value, err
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
	isInteger := typ.Kind == Uint || typ.Kind == Int
	if isInteger && !r.isArgument && r.in.PeekKind() == '{' {
		return r.bigNumber(typ)
	}
	token, err := r.in.ReadToken()
	if err != nil {
		return Value{}, explainJSON(err)
	}
	kind := token.Kind()
	switch {
	case typ.Kind == Tuple && kind == '{':
		return r.object(typ)
	case typ.Kind == Tuple && kind == '[' && r.isArgument:
		return r.members(typ)
	case typ.Kind == Array && kind == '[':
		return r.array(typ)
	}
	value, err := readScalar(typ, token)
	isScalar := kind != '{' && kind != '['
	if err != nil && r.isExample && isScalar {
		return exampleValue(typ, token.String()), nil
	}
	if err == nil && kind == '0' && value.Big().BitLen() > exactBits {
		r.largeNumbers = append(r.largeNumbers, value.Big())
	}
	return value, err
}

func (r *jsonReader) bigNumber(typ *Type) (Value, error) {
	object, err := r.in.ReadValue()
	if err != nil {
		return Value{}, explainJSON(err)
	}
	digits, isBigNumber := BigNumberHex(object)
	if !isBigNumber {
		return Value{}, fmt.Errorf("an object is the wrong kind of JSON value for type %s", verdict.Quote(typ.String()))
	}
	return readInteger(typ, digits)
}

// BigNumberHex returns the hex of an integer as ethers 5 writes it: by its own JSON, or as a copy of its members.
func BigNumberHex(value jsontext.Value) (hex string, isBigNumber bool) {
	var own struct {
		Type string `json:"type"`
		Hex  string `json:"hex"`
	}
	if json.Unmarshal(value, &own, json.RejectUnknownMembers(true)) == nil && own.Type == "BigNumber" {
		return own.Hex, strings.Contains(own.Hex, "0x")
	}
	var copied struct {
		Hex         string `json:"_hex"`
		IsBigNumber bool   `json:"_isBigNumber"`
	}
	err := json.Unmarshal(value, &copied, json.RejectUnknownMembers(true))
	return copied.Hex, err == nil && strings.Contains(copied.Hex, "0x")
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
		return readInteger(typ, token.String())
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

// members reads a tuple that is given as a list.
func (r *jsonReader) members(typ *Type) (Value, error) {
	wrongCount := fmt.Errorf("it does not have the %d items of its type", len(typ.Members))
	var items []Value
	for _, member := range typ.Members {
		if r.in.PeekKind() == ']' {
			return Value{}, wrongCount
		}
		item, err := r.value(member.Type)
		if err != nil {
			return Value{}, err
		}
		items = append(items, item)
	}
	end, err := r.in.ReadToken()
	if err != nil || end.Kind() != ']' {
		return Value{}, wrongCount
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

func readInteger(typ *Type, text string) (Value, error) {
	number, ok := parseInteger(text)
	if !ok {
		return Value{}, fmt.Errorf("%s is not a whole number in decimal digits or 0x hex", verdict.Quote(text))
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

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
	example    bool // see ParseExample
}

func readStruct(structs Structs, name, root string, data jsontext.Value, example bool) (Value, error) {
	t, err := structs.Resolve(name)
	if err != nil {
		return Value{}, err
	}
	r := jsonReader{jsontext.NewDecoder(bytes.NewBuffer(data)), root, maxValues, example}
	v, err := r.value(&t)
	if err != nil {
		return Value{}, fmt.Errorf("%s: %w", verdict.Quote(r.place()), err)
	}
	return v, nil
}

// place names the value last read, as in "message.items[2].token".
func (r *jsonReader) place() string {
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

func (r *jsonReader) value(t *Type) (Value, error) {
	if r.valuesLeft--; r.valuesLeft < 0 {
		return Value{}, fmt.Errorf("there are more than %d values", maxValues)
	}
	token, err := r.in.ReadToken()
	if err != nil {
		return Value{}, explainJSON(err)
	}
	switch kind := token.Kind(); {
	case t.Kind == Tuple && kind == '{':
		return r.object(t)
	case t.Kind == Array && kind == '[':
		return r.array(t)
	case r.example && kind != '{' && kind != '[':
		if v, err := readScalar(t, token); err == nil {
			return v, nil
		}
		return exampleValue(t, token.String()), nil
	}
	return readScalar(t, token)
}

func readScalar(t *Type, token jsontext.Token) (Value, error) {
	switch kind := token.Kind(); {
	case t.Kind == Bool && (kind == 't' || kind == 'f'):
		return NewBool(token.Bool()), nil
	case t.Kind == String && kind == '"':
		return NewText(token.String()), nil
	case (t.Kind == Uint || t.Kind == Int) && (kind == '"' || kind == '0'):
		return readInteger(t, token.String(), kind == '0')
	case (t.Kind == Address || t.Kind == Bytes || t.Kind == FixedBytes) && kind == '"':
		return readHex(t, token.String())
	}
	return Value{}, fmt.Errorf("%s is the wrong kind of JSON value for type %s", verdict.Quote(token.String()), verdict.Quote(t.String()))
}

func (r *jsonReader) object(t *Type) (Value, error) {
	places := make(map[string]int, len(t.Members))
	for i, m := range t.Members {
		places[m.Name] = i
	}
	items := make([]Value, len(t.Members))
	for {
		key, err := r.in.ReadToken()
		if err != nil {
			return Value{}, explainJSON(err)
		}
		if key.Kind() == '}' {
			break
		}
		if i, declared := places[key.String()]; declared {
			items[i], err = r.value(t.Members[i].Type)
		} else {
			err = r.in.SkipValue()
		}
		if err != nil {
			return Value{}, err
		}
	}
	for i, item := range items {
		if !item.Valid() && !r.example {
			return Value{}, fmt.Errorf("the field %s is missing", verdict.Quote(t.Members[i].Name))
		}
	}
	return Value{typ: t, items: items}, nil
}

func (r *jsonReader) array(t *Type) (Value, error) {
	var items []Value
	for r.in.PeekKind() != ']' {
		item, err := r.value(t.Elem)
		if err != nil {
			return Value{}, err
		}
		items = append(items, item)
	}
	if _, err := r.in.ReadToken(); err != nil {
		return Value{}, explainJSON(err)
	}
	if t.Size != 0 && len(items) != t.Size && !r.example {
		return Value{}, fmt.Errorf("it has %d items and its type has %d", len(items), t.Size)
	}
	return Value{typ: t, items: items}, nil
}

func readInteger(t *Type, text string, bare bool) (Value, error) {
	n, ok := parseInteger(text)
	if !ok {
		return Value{}, fmt.Errorf("%s is not a whole number in decimal digits or 0x hex", verdict.Quote(text))
	}
	if bare && n.CmpAbs(maxJSONNumber) > 0 {
		return Value{}, fmt.Errorf("the JSON number %s is above 2^53, where wallets round; send it as a string", text)
	}
	v := integer(t, n)
	if !v.Valid() {
		return Value{}, fmt.Errorf("%s is out of range for %s", text, t.Name)
	}
	return v, nil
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

func readHex(t *Type, text string) (Value, error) {
	data, err := hexutil.Decode(text)
	switch {
	case !strings.HasPrefix(text, "0x"):
		return Value{}, fmt.Errorf("%s must be hex that starts with 0x, for type %s", verdict.Quote(text), t.Name)
	case errors.Is(err, hexutil.ErrOddLength):
		return Value{}, fmt.Errorf("%s has an odd number of hex digits", verdict.Quote(text))
	case err != nil:
		return Value{}, fmt.Errorf("%s is not hex", verdict.Quote(text))
	case t.Kind != Bytes && len(data) != t.Size:
		return Value{}, fmt.Errorf("%s has %d bytes and type %s has %d", verdict.Quote(text), len(data), t.Name, t.Size)
	case t.Kind == Address && mixedCase(text[2:]) && common.Address(data).Hex() != text:
		return Value{}, fmt.Errorf("address %s has a bad checksum", text)
	}
	return Value{typ: t, data: data}, nil
}

func mixedCase(digits string) bool {
	return digits != strings.ToLower(digits) && digits != strings.ToUpper(digits)
}

// appendJSON writes v so that a jsonReader reads it back.
func appendJSON(out []byte, v Value) (_ []byte, err error) {
	brackets := "[]"
	switch v.Kind() {
	case Bool:
		return strconv.AppendBool(out, v.Bool()), nil
	case Tuple:
		brackets = "{}"
	case Array:
	default:
		return jsontext.AppendQuote(out, v.String())
	}
	out = append(out, brackets[0])
	for i, item := range v.items {
		if i > 0 {
			out = append(out, ',')
		}
		if v.Kind() == Tuple {
			if out, err = jsontext.AppendQuote(out, v.typ.Members[i].Name); err != nil {
				return nil, err
			}
			out = append(out, ':')
		}
		if out, err = appendJSON(out, item); err != nil {
			return nil, err
		}
	}
	return append(out, brackets[1]), nil
}

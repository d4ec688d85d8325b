package request

import (
	"cmp"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

// This file encodes a call that Safe's Transaction Builder keeps as a method, and the texts that were typed for its inputs.
// Where the Builder cannot read a text, it sends the call with no data. So only spellings that it reads alike are taken.

var (
	identifier = regexp.MustCompile(`^[\w$]*$`)
	typeName   = regexp.MustCompile(`^[a-z]+[0-9]*(\[[0-9]*\])*$`)
	// listItem is an item of a list as it is typed, with or without quotes.
	listItem = regexp.MustCompile(`[^\[\],\s]+`)
)

// abiParameter is an input as a JSON ABI declares it.
type abiParameter struct {
	Name       string         `json:"name"`
	Type       string         `json:"type"`
	Components []abiParameter `json:"components"`
}

// readContractMethod returns nil for an entry that calls no function, or that fails the input.
func readContractMethod(entry *object) *abi.Function {
	const field = "contractMethod"
	value, isGiven := entry.take(field)
	if !isGiven {
		return nil
	}
	var method struct {
		Name   string         `json:"name"`
		Inputs []abiParameter `json:"inputs"`
	}
	if json.Unmarshal(value, &method) != nil || !identifier.MatchString(method.Name) {
		entry.failf(field, "it must be a function of an ABI, with name and inputs")
		return nil
	}
	if slices.Contains([]string{"", "receive", "fallback"}, method.Name) {
		return nil
	}
	inputs, err := spellParameters(method.Inputs, abi.MaxDepth)
	if err != nil {
		entry.fail(field, err)
		return nil
	}
	function, err := abi.ParseFunction(method.Name + inputs)
	if err != nil {
		entry.fail(field, err)
	}
	return function
}

// spellParameters writes parameters as a signature has them, with their names.
func spellParameters(parameters []abiParameter, depth int) (string, error) {
	var spelt []string
	for _, parameter := range parameters {
		if depth == 0 || !typeName.MatchString(parameter.Type) || !identifier.MatchString(parameter.Name) {
			return "", fmt.Errorf("the input %s of type %s is malformed", verdict.Quote(parameter.Name), verdict.Quote(parameter.Type))
		}
		spelling := parameter.Type
		if dimensions, isTuple := strings.CutPrefix(spelling, "tuple"); isTuple {
			members, err := spellParameters(parameter.Components, depth-1)
			if err != nil {
				return "", err
			}
			spelling = members + dimensions
		}
		spelt = append(spelt, spelling+" "+parameter.Name)
	}
	return "(" + strings.Join(spelt, ",") + ")", nil
}

// encodeInputs returns the calldata of a function, with the entry's contractInputsValues.
func encodeInputs(entry *object, function *abi.Function) []byte {
	const field = "contractInputsValues"
	if !entry.has(field) {
		entry.members[field] = jsontext.Value("{}")
	}
	values := entry.child(field)
	var arguments []chain.Argument
	for i, input := range function.Inputs.Members {
		name := cmp.Or(input.Name, strconv.Itoa(i))
		// The Builder's form saves nothing for a string that was left empty.
		if input.Type.Kind == abi.String && !values.has(name) {
			values.members[name] = jsontext.Value(`""`)
		}
		asInput := inString(func(text string) (abi.Value, error) { return parseInput(input.Type, name, text) })
		value := required(values, asInput, name)
		if entry.err() != nil {
			return nil
		}
		arguments = append(arguments, encodeValue(value)...)
	}
	// The form keeps what was typed for a method that was chosen earlier, so other values may be left. They are not sent.
	return slices.Concat(function.Selector[:], chain.Encode(arguments...))
}

// parseInput reads the text of one input. Tuples and lists of strings are JSON, and other lists need no quotes.
func parseInput(typ *abi.Type, name, text string) (abi.Value, error) {
	base := typ
	for base.Kind == abi.Array {
		base = base.Elem
	}
	isJSON := base.Kind == abi.Tuple || typ.Kind == abi.Array && base.Kind == abi.String
	switch {
	case isJSON:
		return typ.ParseArgument(name, jsontext.Value(text))
	case typ.Kind == abi.Array:
		list := listItem.ReplaceAllStringFunc(text, func(item string) string { return scalarJSON(base, strings.Trim(item, `"'`)) })
		return typ.ParseArgument(name, jsontext.Value(list))
	default:
		return typ.ParseArgument(name, jsontext.Value(scalarJSON(typ, text)))
	}
}

// scalarJSON writes the text of a plain value as JSON.
func scalarJSON(typ *abi.Type, text string) string {
	if typ.Kind == abi.Bool || typ.Kind == abi.Uint || typ.Kind == abi.Int {
		text = strings.TrimSpace(text)
	}
	if flag, isFlag := boolSpellings[strings.ToLower(text)]; isFlag && typ.Kind == abi.Bool {
		return strconv.FormatBool(flag)
	}
	// The text came out of JSON, so it is UTF-8.
	quoted, _ := jsontext.AppendQuote(nil, text)
	return string(quoted)
}

var boolSpellings = map[string]bool{"true": true, "1": true, "false": false, "0": false}

// encodeValue returns what a value adds to a list of arguments: one that is dynamic, or else each of its words.
func encodeValue(value abi.Value) []chain.Argument {
	switch value.Kind() {
	case abi.Bytes, abi.String:
		return []chain.Argument{chain.BytesOf(value.Bytes())}
	case abi.FixedBytes:
		return []chain.Argument{chain.Word(common.RightPadBytes(value.Bytes(), common.HashLength))}
	case abi.Array, abi.Tuple:
		return encodeItems(value)
	default:
		return []chain.Argument{chain.HashWord(common.BytesToHash(value.Bytes()))}
	}
}

func encodeItems(value abi.Value) []chain.Argument {
	var items []chain.Argument
	for _, item := range value.Items() {
		items = append(items, encodeValue(item)...)
	}
	if value.Kind() == abi.Array && value.Type().Size == 0 {
		length := chain.NumberWord(big.NewInt(int64(value.Len())))
		return []chain.Argument{chain.Dynamic(slices.Concat(length, chain.Encode(items...)))}
	}
	isDynamic := func(item chain.Argument) bool {
		_, ok := item.(chain.Dynamic)
		return ok
	}
	if slices.ContainsFunc(items, isDynamic) {
		return []chain.Argument{chain.Dynamic(chain.Encode(items...))}
	}
	return items
}

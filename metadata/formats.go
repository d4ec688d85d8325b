package metadata

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/verdict"
)

// A formatter shows one value. One that it cannot make sense of is shown raw.
type formatter func(r *renderer, v abi.Value) Field

// fieldFormat is a value of a field's "format" key.
type fieldFormat struct {
	takes   sort
	params  string // their names; one that ends in * may also be given as a path
	compile func(params) formatter
}

var fieldFormats = map[string]fieldFormat{
	"raw":         {anything, "", plain(showRaw)},
	"enum":        {anything, "$ref", enum},
	"amount":      {anInteger, "", plain(showNativeAmount)},
	"tokenAmount": {anInteger, "token* nativeCurrencyAddress threshold message chainId*", tokenAmount},
	"nftName":     {anInteger, "collection*", nftName},
	"date":        {anInteger, "encoding", date},
	"duration":    {anInteger, "", plain(showDuration)},
	"unit":        {anInteger, "base decimals prefix", unit},
	"chainId":     {anInteger, "", plain(showChain)},
	"addressName": {anAddress, "types sources senderAddress", addressName},
	"tokenTicker": {anAddress, "chainId*", tokenTicker},
	"calldata":    {someBytes, "callee* selector* amount* spender* chainId*", calldata},

	"interoperableAddressName": {someBytes, "types sources senderAddress", interoperableAddressName},
	commandsFormat:             {someBytes, "registry inputsPath", plain(showRaw)}, // see visitCommands,
}

// paramNames lists the parameters that a format takes.
func paramNames(format string) (names []string) {
	for name := range strings.FieldsSeq(fieldFormats[format].params) {
		name, hasPath := strings.CutSuffix(name, "*")
		if names = append(names, name); hasPath {
			names = append(names, name+"Path")
		}
	}
	return names
}

// plain is a format without parameters.
func plain(show formatter) func(params) formatter {
	return func(params) formatter { return show }
}

func showRaw(_ *renderer, v abi.Value) Field {
	return Field{Value: strings.ToValidUTF8(v.String(), "\uFFFD")}
}

// encrypted stands in for any format, since we hold no keys to decrypt with.
func encrypted(encryption *node) formatter {
	label := cmp.Or(encryption.get("fallbackLabel").text(), "[Encrypted]")
	return func(*renderer, abi.Value) Field { return Field{Value: label} }
}

func enum(p params) formatter {
	entries := p.c.resolve(p.get("$ref"))
	if !entries.isObject() {
		p.c.lint.errorf("an enum's $ref must lead to an object in metadata.enums; URLs are not fetched")
	}
	labels := p.c.table(entries, anything)
	return func(r *renderer, v abi.Value) Field {
		if label := labels.find(v); label.Valid() {
			return showRaw(r, label)
		}
		if n, ok := integerOf(v); ok {
			return Field{Value: n.String()}
		}
		return showRaw(r, v)
	}
}

// calldata hands an embedded call to the Env. A call that cannot be put
// together is an error, since showing it as hex would let it pass unexamined.
func calldata(p params) formatter {
	callee, spender := p.source("callee", anAddress), p.source("spender", anAddress)
	amount, chain := p.source("amount", anInteger), p.source("chainId", anInteger)
	selector := p.source("selector", someBytes)
	if !callee.given() {
		p.c.lint.errorf("a calldata field needs callee or calleePath")
	}
	return func(r *renderer, v abi.Value) Field {
		to, prefix := r.address(callee), r.param(selector).Bytes()
		value, valueOK := integerOf(r.param(amount))
		chainID, chainOK := r.chainID(chain)
		switch {
		case v.Kind() != abi.Bytes && v.Kind() != abi.FixedBytes:
			r.fail("an embedded call is of type %s, not bytes", verdict.Quote(v.Type().String()))
		case to == nil:
			r.fail("the descriptor does not give an embedded call's target")
		case !chainOK, amount.given() && (!valueOK || value.Sign() < 0), selector.given() && len(prefix) != 4:
			r.fail("an embedded call's chain, amount or selector is not where the descriptor says")
		}
		call := EmbeddedCall{ChainID: chainID, From: r.address(spender), Value: orZero(value), Data: v.Bytes()}
		if r.spend(len(call.Data)); r.err != nil {
			return Field{}
		}
		if call.To = *to; selector.given() {
			call.Data = slices.Concat(prefix, call.Data)
		}
		if call.To != (common.Address{}) || len(call.Data) > 0 || call.Value.Sign() > 0 {
			if nested, ok := r.env.Embedded(call); ok && nested != nil {
				return Field{Value: nested.Sentence(), Nested: nested, Address: to}
			}
		}
		return Field{Value: v.String(), Address: to}
	}
}

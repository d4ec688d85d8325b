package metadata

import (
	"cmp"
	"strings"

	"github.com/clearwatch/clearwatch/internal/abi"
)

// A formatter shows one value. One that it cannot make sense of is shown raw.
type formatter func(r *renderer, v abi.Value) Field

// fieldFormat is a value of a field's "format" key.
type fieldFormat struct {
	takes valueType
	// params has the names of its parameters. One that ends in * may also be given as a path.
	params  string
	compile func(params) formatter
}

var fieldFormats = map[string]fieldFormat{
	"raw":         {anyValue, "", withoutParams(showRaw)},
	"enum":        {anyValue, "$ref", enum},
	"amount":      {integerValue, "", withoutParams(showNativeAmount)},
	"tokenAmount": {integerValue, "token* nativeCurrencyAddress threshold message chainId*", tokenAmount},
	"nftName":     {integerValue, "collection*", nftName},
	"date":        {integerValue, "encoding", date},
	"duration":    {integerValue, "", withoutParams(showDuration)},
	"unit":        {integerValue, "base decimals prefix", unit},
	"chainId":     {integerValue, "", withoutParams(showChain)},
	"addressName": {addressValue, "types sources senderAddress", addressName},
	"tokenTicker": {addressValue, "chainId*", tokenTicker},
	"calldata":    {bytesValue, "callee* selector* amount* spender* chainId*", calldata},

	"interoperableAddressName": {bytesValue, "types sources senderAddress", interoperableAddressName},

	// Commands are shown by visitCommands, which does not use this formatter.
	commandsFormat: {bytesValue, "registry inputsPath", withoutParams(showRaw)},
}

// paramNames lists the parameters that a format takes.
func paramNames(format string) (names []string) {
	for name := range strings.FieldsSeq(fieldFormats[format].params) {
		name, hasPath := strings.CutSuffix(name, "*")
		names = append(names, name)
		if hasPath {
			names = append(names, name+"Path")
		}
	}
	return names
}

// withoutParams is a format without parameters.
func withoutParams(show formatter) func(params) formatter {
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
	entries := p.compiler.resolve(p.get("$ref"))
	if !entries.isObject() {
		p.compiler.lint.errorf("an enum's $ref must lead to an object in metadata.enums; URLs are not fetched")
	}
	labels := p.compiler.table(entries, anyValue)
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

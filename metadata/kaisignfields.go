package metadata

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/verdict"
)

// kaiSignFormats gives the standard's name for each of the dialect's own formats.
var kaiSignFormats = map[string]string{
	"address": "addressName", "addressOrName": "addressName", "tokenSymbol": "tokenTicker",
	"ethAmount": "amount", "timestamp": "date",
	"hex": "raw", "boolean": "raw", "number": "raw", "integer": "raw", "string": "raw", "array": "raw", "hidden": "raw",
}

func isKaiSignField(field *node) bool {
	name, params := field.get("format").text(), field.get("params")
	return kaiSignFormats[name] != "" || params.get("tokenAddress") != nil || name == "amount" && params.get("decimals") != nil
}

// format rewrites a format. KaiSign shows every parameter and takes the fields
// only as advice, so one that no field mentions is added, and a field that fits
// no parameter is dropped.
func (k *kaiSign) format(d declaration, spec *node) *node {
	var fields []*node
	mentioned := map[string]bool{}
	add := func(field *node) {
		if k.fields++; k.fields > maxDeclaredFields {
			return
		}
		if t, parameter := locate(field.get("path").text(), d.args); t != nil && cmp.Or(field.get("path"), field.get("value"), field.get("fields")) != nil {
			fields, mentioned[parameter] = append(fields, k.field(field, d.args)), true
		} else {
			k.lint.warnf("%s has no parameter %s, so that field is not shown", verdict.Quote(d.name), verdict.Quote(field.get("path").text()))
		}
	}
	out := newObject().set("intent", spec.get("intent")).set("interpolatedIntent", spec.get("interpolatedIntent"))
	commands := k.commands(out, d.args)
	if commands != nil {
		add(commands)
		mentioned[commands.get("params", "inputsPath").text()] = true
	}
	for _, field := range spec.get("fields").list() {
		if commands == nil || field.get("path").text() != commands.get("path").text() {
			add(field)
		}
	}
	for i := range d.args.Members {
		if name := memberName(d.args, i); !mentioned[name] {
			add(newObject().set("path", newText(name)))
		}
	}
	upgradeIntent(out, d.name, fields)
	return out.set("fields", newArray(fields...))
}

// locate returns the type at a path, and the parameter that holds it.
func locate(text string, args *abi.Type) (t *abi.Type, parameter string) {
	path, err := parsePath(text, nil)
	if err != nil {
		return nil, ""
	}
	t, members := path.typeIn(args)
	if len(members) == 0 {
		return t, ""
	}
	return t, members[0]
}

// upgradeIntent moves placeholders to where the standard has them.
func upgradeIntent(format *node, name string, fields []*node) {
	template := format.get("interpolatedIntent").text()
	if intent := format.get("intent"); intent == nil || strings.Contains(intent.text(), "{") {
		template = cmp.Or(template, intent.text())
		format.set("intent", newText(name))
	}
	// An amount brings its own symbol, so "{amount} USDC" would say it twice.
	for _, field := range fields {
		symbol := field.get("params", "token", "ticker").text()
		if field.get("format").text() == "amount" {
			symbol = "ETH"
		}
		if placeholder := "{" + field.get("path").text() + "}"; symbol != "" {
			template = strings.TrimSuffix(strings.ReplaceAll(template+" ", placeholder+" "+symbol+" ", placeholder+" "), " ")
		}
	}
	format.set("interpolatedIntent", newText(template))
}

// field returns the standard's form of a field. The original may serve several
// overloads, so it is left as it is.
func (k *kaiSign) field(old *node, args *abi.Type) *node {
	if old.get("fields") != nil || old.get("$ref") != nil {
		return old
	}
	field, params := newObject(), newObject()
	for _, key := range []string{"path", "value", "visible", "separator", "encryption"} {
		field.set(key, old.get(key))
	}
	field.set("label", cmp.Or(old.get("label"), old.get("path")))
	name, oldParams := old.get("format").text(), old.get("params")
	format := cmp.Or(kaiSignFormats[name], name, "raw")
	switch {
	case name == "hidden":
		field.set("visible", newText("never"))
	case name == "tokenAmount", name == "amount" && cmp.Or(oldParams.get("decimals"), oldParams.get("tokenPath"), oldParams.get("tokenAddress")) != nil:
		format = upgradeAmount(oldParams, params, args)
	case format == "date":
		params.set("encoding", newText("timestamp"))
	case format == "enum" && oldParams.get("values") != nil:
		params.set("$ref", enumOf(oldParams.get("values")))
	case format == "calldata" && oldParams.get("callee") == nil:
		params.set("calleePath", newText("to"))
	}
	for _, key := range paramNames(format) {
		if value := oldParams.get(key); value != nil && key != "token" && key != "tokenPath" {
			params.set(key, value)
		}
	}
	return field.set("format", newText(format)).set("params", params)
}

// upgradeAmount says what an amount is of, and returns its format.
func upgradeAmount(old, params *node, args *abi.Type) (format string) {
	path := old.get("tokenPath").text()
	if t, _ := locate(strings.TrimPrefix(path, "$."), args); t != nil {
		path = inclusiveSlice(strings.TrimPrefix(path, "$."))
	}
	token := cmp.Or(old.get("token"), old.get("tokenAddress"))
	switch {
	case path != "" && (!isReference(path) || strings.HasPrefix(path, "$.metadata.")):
		params.set("tokenPath", newText(path))
	case old.get("symbol") != nil && old.get("decimals") != nil:
		params.object("token").set("ticker", old.get("symbol")).set("decimals", old.get("decimals"))
	case token.isObject() || isReference(token.text()) || parseConstant(token.text(), anAddress).Valid():
		params.set("token", token)
	case old.get("decimals") != nil:
		params.set("base", newText(""))
		return "unit"
	}
	return "tokenAmount"
}

// inclusiveSlice mends [0:19] and [-20:-1], by which the dialect means an address.
func inclusiveSlice(text string) string {
	path, _ := parsePath(text, nil) // it has been located
	for i, s := range path {
		if s.kind == span && s.to-s.from == common.AddressLength-1 {
			path[i].to = cmp.Or(s.to+1, everything.to)
		}
	}
	return path.String()
}

// enumOf turns a list of labels into an object keyed by their positions.
func enumOf(values *node) *node {
	if values.isObject() {
		return values
	}
	labels := newObject()
	for i, label := range values.list() {
		labels.set(strconv.Itoa(i), label)
	}
	return labels
}

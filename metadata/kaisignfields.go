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
	"address":       "addressName",
	"addressOrName": "addressName",
	"tokenSymbol":   "tokenTicker",
	"ethAmount":     "amount",
	"timestamp":     "date",
	"hex":           "raw",
	"boolean":       "raw",
	"number":        "raw",
	"integer":       "raw",
	"string":        "raw",
	"array":         "raw",
	"hidden":        "raw",
}

func isKaiSignField(field *node) bool {
	name := field.get("format").text()
	params := field.get("params")
	isScaledAmount := name == "amount" && params.get("decimals") != nil
	return kaiSignFormats[name] != "" || params.get("tokenAddress") != nil || isScaledAmount
}

// format rewrites a format. KaiSign shows every parameter and takes the fields
// only as advice, so one that no field mentions is added, and a field that fits
// no parameter is dropped.
func (k *kaiSignUpgrader) format(declared declaration, spec *node) *node {
	var fields []*node
	mentioned := map[string]bool{}
	add := func(field *node) {
		k.fields++
		if k.fields > maxDeclaredFields {
			return
		}
		path := field.get("path").text()
		typ, parameter := typeAtPath(path, declared.args)
		hasSource := cmp.Or(field.get("path"), field.get("value"), field.get("fields")) != nil
		if typ == nil || !hasSource {
			k.lint.warnf("%s has no parameter %s, so that field is not shown", verdict.Quote(declared.name), verdict.Quote(path))
			return
		}
		fields = append(fields, k.field(field, declared.args))
		mentioned[parameter] = true
	}
	out := newObject().
		set("intent", spec.get("intent")).
		set("interpolatedIntent", spec.get("interpolatedIntent"))
	commands := k.commands(out, declared.args)
	if commands != nil {
		add(commands)
		mentioned[commands.get("params", "inputsPath").text()] = true
	}
	for _, field := range spec.get("fields").list() {
		if commands == nil || field.get("path").text() != commands.get("path").text() {
			add(field)
		}
	}
	for i := range declared.args.Members {
		if name := memberName(declared.args, i); !mentioned[name] {
			add(newObject().set("path", newText(name)))
		}
	}
	upgradeIntent(out, declared.name, fields)
	return out.set("fields", newArray(fields...))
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
		if symbol == "" {
			continue
		}
		// The space that is added lets a symbol at the very end match as a whole word.
		placeholder := "{" + field.get("path").text() + "}"
		template = strings.ReplaceAll(template+" ", placeholder+" "+symbol+" ", placeholder+" ")
		template = strings.TrimSuffix(template, " ")
	}
	format.set("interpolatedIntent", newText(template))
}

// field returns the standard's form of a field. The original may serve several
// overloads, so it is left as it is.
func (k *kaiSignUpgrader) field(old *node, args *abi.Type) *node {
	if old.get("fields") != nil || old.get("$ref") != nil {
		return old
	}
	field := newObject()
	params := newObject()
	for _, key := range []string{"path", "value", "visible", "separator", "encryption"} {
		field.set(key, old.get(key))
	}
	field.set("label", cmp.Or(old.get("label"), old.get("path")))
	name := old.get("format").text()
	oldParams := old.get("params")
	format := cmp.Or(kaiSignFormats[name], name, "raw")
	describesToken := cmp.Or(oldParams.get("decimals"), oldParams.get("tokenPath"), oldParams.get("tokenAddress")) != nil
	switch {
	case name == "hidden":
		field.set("visible", newText("never"))
	case name == "tokenAmount", name == "amount" && describesToken:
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
	token := cmp.Or(old.get("token"), old.get("tokenAddress"))
	path := old.get("tokenPath").text()
	if typ, _ := typeAtPath(token.text(), args); path == "" && token.text() != "" && typ != nil {
		path = token.text()
	}
	if t, _ := typeAtPath(strings.TrimPrefix(path, "$."), args); t != nil {
		path = inclusiveSlice(strings.TrimPrefix(path, "$."))
	}
	switch {
	case path != "" && (!isReference(path) || strings.HasPrefix(path, "$.metadata.")):
		params.set("tokenPath", newText(path))
	case old.get("symbol") != nil && old.get("decimals") != nil:
		params.object("token").set("ticker", old.get("symbol")).set("decimals", old.get("decimals"))
	case token.isObject() && token.get("map") == nil && token.get("ticker") == nil:
		// A pool's file lists both of its tokens, and does not say which this is. So the amount stays in base units.
		return "tokenAmount"
	case token.isObject() || isReference(token.text()) || parseConstant(token.text(), addressValue).Valid():
		params.set("token", token)
	case old.get("decimals") != nil:
		params.set("base", newText(""))
		return "unit"
	}
	return "tokenAmount"
}

// inclusiveSlice mends [0:19] and [-20:-1], by which the dialect means an address.
func inclusiveSlice(text string) string {
	// The caller has found the path in the arguments, so it is well formed.
	path, _ := parsePath(text, nil)
	for i, s := range path {
		if s.kind == sliceStep && s.to-s.from == common.AddressLength-1 {
			path[i].to = cmp.Or(s.to+1, allItems.to)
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

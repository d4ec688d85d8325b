package request

import (
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// maxWrappers bounds how deep a request may lie in a builder's answer.
const maxWrappers = 8

// wrapperNames are the members that can only be meant to hold a request.
var wrapperNames = []string{
	"transaction", "tx", "unsignedTransaction", "unsignedTx", "request", "payload", "params", "arguments", "args", "body", "draft",
	"prepared", "preparedTransaction", "evmTransaction", "transactionRequest", "walletRequest", "signingRequest",
}

// findWrapper returns the one member that holds a request, or "". KaiSign takes the first
// that it finds, which would leave a second one unjudged.
func (o *object) findWrapper() string {
	found := ""
	for _, name := range slices.Sorted(maps.Keys(o.members)) {
		if !holdsRequest(name, o.members[name], maxWrappers) {
			continue
		}
		if found != "" {
			o.failf(fieldName(name), "it holds a request, and so does %s; ask about each, or give them as calls", fieldName(found))
		}
		found = name
	}
	return found
}

// holdsRequest reports whether a member holds a request, looking at most depth levels into it.
// It errs towards yes, which can only end in a reading or an error.
func holdsRequest(name string, value jsontext.Value, depth int) bool {
	switch value.Kind() {
	case jsontext.KindString:
		return stringHoldsRequest(name, value, depth)
	case jsontext.KindBeginArray:
		return depth == 0 || arrayHoldsRequest(name, value, depth)
	case jsontext.KindBeginObject:
		return depth == 0 || objectHoldsRequest(name, peek(value), depth)
	default:
		return false
	}
}

// stringHoldsRequest looks for JSON in a string, or for a serialized transaction. In a wrapper, any hex counts as one.
func stringHoldsRequest(name string, value jsontext.Value, depth int) bool {
	text, _ := asString(value)
	text = strings.TrimSpace(strings.TrimPrefix(text, "\ufeff"))
	if strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[") {
		return depth > 0 && holdsRequest(name, jsontext.Value(text), depth-1)
	}
	encoded, err := asSerialized(value)
	if err != nil || len(encoded) == 0 || slices.Contains(meaningfulNames, name) {
		return false
	}
	if slices.Contains(wrapperNames, name) && isHex(text) {
		return true
	}
	_, err = DecodeRaw(encoded)
	return err == nil
}

func arrayHoldsRequest(name string, value jsontext.Value, depth int) bool {
	var items []jsontext.Value
	if json.Unmarshal(value, &items) != nil {
		return false
	}
	return slices.ContainsFunc(items, func(item jsontext.Value) bool { return holdsRequest(name, item, depth-1) })
}

func objectHoldsRequest(name string, obj *object, depth int) bool {
	isWrapper := slices.Contains(wrapperNames, name)
	if obj.looksLikeTransaction(isWrapper) || obj.looksLikeOtherForm(isWrapper) {
		return true
	}
	for innerName, member := range obj.members {
		if holdsRequest(innerName, member, depth-1) {
			return true
		}
	}
	return false
}

// looksLikeTransaction asks for less of an object that lies in one of wrapperNames.
func (o *object) looksLikeTransaction(isWrapper bool) bool {
	hasTarget := o.hasLike(toNames...)
	hasData := o.hasLike(dataNames...)
	hasContent := hasData || o.hasLike(valueNames...)
	if hasTarget && hasContent {
		return true
	}
	if isWrapper && (hasTarget || hasContent) {
		return true
	}
	createsContract := hasData && o.hasLike("from", "nonce", "gas", "gasLimit") && o.isTransaction()
	return createsContract || o.hasLike(rawNames...)
}

// looksLikeOtherForm counts a message only in one of wrapperNames, since a builder's remark may well be called that.
func (o *object) looksLikeOtherForm(isWrapper bool) bool {
	isWalletRequest := o.hasLike("method") && o.hasLike("params")
	isMessage := isWrapper && o.hasLike("message")
	namesForm := o.hasLike("primaryType", "calls", "typedData", "authorization", "userOperation", "safeTx")
	return isWalletRequest || isMessage || isBareTypedData(o) || namesForm || o.isPacked()
}

// isTransaction tells a transaction's own data from a wrapper that is called data.
func (o *object) isTransaction() bool {
	isString := func(name string) bool { return o.members[name].Kind() == jsontext.KindString }
	return slices.ContainsFunc(slices.Concat(rawNames, toNames, dataNames), isString)
}

// enterWrapper counts one more level, and reports whether that is within the limit.
func (p *parser) enterWrapper(obj *object, field string) bool {
	p.wrapperDepth++
	if p.wrapperDepth > maxWrappers {
		obj.failf(field, "it lies deeper than the limit of %d wrappers", maxWrappers)
	}
	return p.wrapperDepth <= maxWrappers
}

// readWrapper reads the request that one member of an object holds.
func (p *parser) readWrapper(obj *object, name string) {
	field := fieldName(name)
	if !p.enterWrapper(obj, field) {
		return
	}
	value, _ := obj.take(name)
	p.dropRemarks(obj)
	for value.Kind() == jsontext.KindBeginArray {
		var items []jsontext.Value
		if json.Unmarshal(value, &items) != nil || len(items) != 1 {
			obj.failf(field, "it has %d items; give one request, or several as calls", len(items))
			return
		}
		field += "[0]"
		value = items[0]
	}
	text, err := asString(value)
	switch {
	case err != nil:
		p.readLevel(obj.open(field, value))
	case isHex(text) || isHexDigits(text):
		// The value goes back under the name that an error should give it.
		obj.members[field] = value
		p.readSerialized(obj, field)
	default:
		p.readText(obj, field, text)
	}
}

// readText reads a member that is the text of a whole request, as of a file.
func (p *parser) readText(obj *object, name, text string) {
	inner, err := parseRequest([]byte(strings.TrimPrefix(text, "\ufeff")))
	if err != nil {
		obj.fail(name, err)
		return
	}
	inner.path = obj.path + name + "."
	inner.firstErr = obj.firstErr
	p.readLevel(inner)
}

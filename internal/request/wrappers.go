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

var (
	// wrapperNames are the members that can only be meant to hold a request.
	wrapperNames = []string{
		"transaction", "tx", "unsignedTransaction", "unsignedTx", "request", "payload", "params", "arguments", "args", "body", "draft",
		"prepared", "preparedTransaction", "evmTransaction", "transactionRequest", "walletRequest", "signingRequest",
	}
	formNames = []string{"method", "calls", "typedData", "message", "authorization", "userOperation", "safeTx"}

	// meaningful are the names that are never passed over beside a wrapper, however they are spelt.
	meaningful = slices.Concat(formNames, rawNames, toNames, dataNames, valueNames, chainNames, []string{
		"from", "expect", "dryRun", "nonce", "gas", "gasLimit", "gasPrice", "maxFeePerGas", "maxPriorityFeePerGas",
		"accessList", "authorizationList", "blobVersionedHashes", "capabilities", "entryPoint", "safe",
	})
)

// wrapper returns the one member that holds a request. KaiSign takes the first
// that it finds, which would leave a second one unjudged.
func (o *object) wrapper() (found string) {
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

// holdsRequest errs towards yes, which can only end in a reading or an error.
func holdsRequest(name string, value jsontext.Value, depth int) bool {
	isWrapper := slices.Contains(wrapperNames, name)
	switch kind := value.Kind(); {
	case kind == '"':
		if text, _ := asString(value); strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[") {
			return depth > 0 && holdsRequest(name, jsontext.Value(text), depth-1) // JSON in a string
		}
		encoded, err := asBytes(value)
		if err == nil && !isWrapper {
			_, err = DecodeRaw(encoded)
		}
		return err == nil && len(encoded) > 0 && !slices.Contains(meaningful, name)
	case kind != '{' && kind != '[':
		return false
	case depth == 0:
		return true
	case kind == '[':
		var items []jsontext.Value
		return json.Unmarshal(value, &items) == nil && slices.ContainsFunc(items, func(item jsontext.Value) bool { return holdsRequest(name, item, depth-1) })
	}
	inner := peek(value)
	has := inner.hasLike
	switch to, content := has(toNames...), has(dataNames...) || has(valueNames...); {
	case to && content, isWrapper && (to || content), has(rawNames...), has("primaryType"), has("method") && has("params"):
		return true
	case has(dataNames...) && has("from", "nonce", "gas", "gasLimit") && inner.isTransaction(): // it creates a contract
		return true
	case has("calls", "typedData", "authorization", "userOperation", "safeTx"), isWrapper && has("message"), inner.isPacked():
		return true
	}
	for name, member := range inner.members {
		if holdsRequest(name, member, depth-1) {
			return true
		}
	}
	return false
}

// peek opens a value without judging it. One that is no object has no members.
func peek(value jsontext.Value) *object { return (&object{err: new(error)}).open("", value) }

// isLike reports whether name is one of the known ones, however it is spelt.
func isLike(name string, known ...string) bool {
	plain := strings.ReplaceAll(strings.ReplaceAll(name, "_", ""), "-", "")
	return slices.ContainsFunc(known, func(known string) bool { return strings.EqualFold(known, plain) })
}

func (o *object) hasLike(known ...string) bool {
	for name, value := range o.members {
		if value.Kind() != 'n' && isLike(name, known...) {
			return true
		}
	}
	return false
}

// mentions reports whether a member is one of the known ones, or holds one.
func mentions(name string, value jsontext.Value, depth int, known ...string) bool {
	if isLike(name, known...) {
		return true
	}
	if depth == 0 || value.Kind() != '{' {
		return false
	}
	for name, member := range peek(value).members {
		if mentions(name, member, depth-1, known...) {
			return true
		}
	}
	return false
}

// isTransaction tells a transaction's own data from a wrapper that is called data.
func (o *object) isTransaction() bool {
	return slices.ContainsFunc(slices.Concat(rawNames, toNames, dataNames), func(name string) bool { return o.members[name].Kind() == '"' })
}

// readWrapper reads the request in one member. The others are a builder's remarks, unless they could mean something to us.
func (p *parser) readWrapper(o *object, name string) {
	if p.depth++; p.depth > maxWrappers {
		o.failf(fieldName(name), "it lies deeper than the limit of %d wrappers", maxWrappers)
		return
	}
	value, _ := o.take(name)
	for _, name := range slices.Sorted(maps.Keys(o.members)) {
		remark := o.members[name]
		if isLike(name, meaningful...) || peek(remark).hasLike("out", "in", "approvals") || mentions(name, remark, maxWrappers, "expect", "dryRun") {
			continue
		}
		if mentions(name, remark, maxWrappers, "chainId", "chain", "networkId", "network") {
			p.chainRemark = o.path + fieldName(name)
		}
		p.readSenderRemark(o, name, remark)
		delete(o.members, name)
	}
	name = fieldName(name)
	for value.Kind() == '[' {
		var items []jsontext.Value
		if json.Unmarshal(value, &items) != nil || len(items) != 1 {
			o.failf(name, "it has %d items; give one request, or several as calls", len(items))
			return
		}
		name, value = name+"[0]", items[0]
	}
	if value.Kind() == '"' {
		o.members[name] = value
		p.readRaw(o, name)
		return
	}
	p.readLevel(o.open(name, value))
}

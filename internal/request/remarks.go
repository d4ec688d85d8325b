package request

import (
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// meaningfulNames are the names that are never passed over beside a wrapper, however they are spelt.
var meaningfulNames = slices.Concat(formNames, rawNames, toNames, dataNames, valueNames, chainNames, []string{
	"from", "expect", "dryRun", "willRetry", "x402", "nonce", "gas", "gasLimit", "gasPrice", "maxFeePerGas", "maxPriorityFeePerGas",
	"accessList", "authorizationList", "blobVersionedHashes", "capabilities", "entryPoint", "safe",
})

// dropRemarks passes over the members beside a wrapper that are only a builder's remarks, and notes those
// that speak of a chain or a sender. A member that could mean something to us is left in, and so refused.
func (p *parser) dropRemarks(obj *object) {
	for _, name := range slices.Sorted(maps.Keys(obj.members)) {
		remark := obj.members[name]
		if isMeaningful(name, remark) {
			continue
		}
		if mentions(name, remark, maxWrappers, "chainId", "chain", "networkId", "network") {
			p.chainRemark = obj.path + fieldName(name)
		}
		p.readSenderRemark(obj, name, remark)
		delete(obj.members, name)
	}
}

// isMeaningful reports whether a member could mean something to us, even if it is misspelt or misplaced.
func isMeaningful(name string, value jsontext.Value) bool {
	if isLike(name, meaningfulNames...) {
		return true
	}
	looksLikeExpect := peek(value).hasLike("out", "in", "approvals")
	return looksLikeExpect || mentions(name, value, maxWrappers, "expect", "dryRun", "willRetry", "x402")
}

// mentions reports whether a member is one of the known ones, or holds one.
func mentions(name string, value jsontext.Value, depth int, known ...string) bool {
	if isLike(name, known...) {
		return true
	}
	if depth == 0 || value.Kind() != jsontext.KindBeginObject {
		return false
	}
	for innerName, member := range peek(value).members {
		if mentions(innerName, member, depth-1, known...) {
			return true
		}
	}
	return false
}

// isLike reports whether name is one of the known ones, in any letter case and with any dashes or underscores.
func isLike(name string, known ...string) bool {
	plain := strings.ReplaceAll(name, "_", "")
	plain = strings.ReplaceAll(plain, "-", "")
	return slices.ContainsFunc(known, func(candidate string) bool { return strings.EqualFold(candidate, plain) })
}

// hasLike reports whether a member that is not null is like one of the known ones.
func (o *object) hasLike(known ...string) bool {
	for name, value := range o.members {
		if value.Kind() != jsontext.KindNull && isLike(name, known...) {
			return true
		}
	}
	return false
}

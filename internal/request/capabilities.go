package request

import (
	"bytes"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/clearwatch/clearwatch/verdict"
)

// AttributionEnd ends an ERC-8021 tag, with which an app marks the transactions that it builds.
var AttributionEnd = bytes.Repeat([]byte{0x80, 0x21}, 8)

// maxSuffix bounds a dataSuffix, which is repeated in every call.
const maxSuffix = 256

const askAboutOperation = "ask about the user operation that the wallet makes of the batch"

// signingCapabilities change who signs a batch or add a payment to it. A wallet may use one that is optional, so they are always refused.
var signingCapabilities = []string{"permissions", "eip7702Auth", "feeToken", "requiredFunds"}

// callChanges are what capabilities change in a call as it is signed.
type callChanges struct {
	// suffix is appended to the calldata.
	suffix []byte
	// gas is nil if the limit is left to the wallet.
	gas *gasOverride
}

type gasOverride struct {
	limit      uint64
	isOptional bool
}

// readCapabilities reads the EIP-5792 extensions of a batch or of one call.
func (p *parser) readCapabilities(outer *object) callChanges {
	if !outer.has("capabilities") {
		return callChanges{}
	}
	obj := outer.child("capabilities")
	changes := callChanges{suffix: p.readDataSuffix(obj), gas: p.readGasLimitOverride(obj)}
	for _, name := range slices.Sorted(maps.Keys(obj.members)) {
		if value, isGiven := obj.take(name); isGiven {
			p.readCapability(obj, name, value)
		}
	}
	return changes
}

func (p *parser) readCapability(obj *object, name string, value jsontext.Value) {
	isOptional := peek(value).members["optional"].Kind() == jsontext.KindTrue
	switch {
	case name == "paymasterService" && mentions(name, value, maxWrappers, "token", "erc20", "feeToken", "gasToken", "tokenAddress"):
		obj.failf(name, "it has the fee paid in a token, which adds a payment that the calls do not show; "+askAboutOperation)
	case name == "paymasterService":
		// Its URL is not repeated, since that often holds a key.
		p.remarkf("The capability paymasterService asks a paymaster to pay the fee. " +
			"It may decline, so the fee counts as the wallet's. The verdict covers no call that the wallet adds to pay it.")
	case name == "auxiliaryFunds":
		p.remarkf("The capability auxiliaryFunds lets the wallet fetch funds that it lacks. The calls were judged on what it holds now.")
	case name == "atomic":
		p.remarkf("The capability atomic changes nothing in the verdict, which is on all the calls succeeding.")
	case isOptional && !isLike(name, signingCapabilities...):
		p.remarkf("The optional capability %s is not known, and the calls were judged without it.", verdict.Quote(name))
	default:
		obj.failf(fieldName(name), "it is not supported; leave it out, or "+askAboutOperation)
	}
}

// readGasLimitOverride reads ERC-8132's capability. A contract can use all the gas that is signed for, so the fee goes by it.
func (p *parser) readGasLimitOverride(capabilities *object) *gasOverride {
	const name = "gasLimitOverride"
	if !capabilities.has(name) {
		return nil
	}
	obj := capabilities.child(name)
	gas := gasOverride{isOptional: orZero(optional(obj, asBool, "optional")), limit: required(obj, asUint64, "value")}
	obj.finish()
	p.remarkf("The capability gasLimitOverride sets a call's gas limit. The call was run with it, and the fee counts all of it.")
	return &gas
}

// readDataSuffix reads ERC-8021's capability, which is an object, or in early wallets the hex itself.
func (p *parser) readDataSuffix(capabilities *object) []byte {
	const name = "dataSuffix"
	var suffix []byte
	if capabilities.members[name].Kind() == jsontext.KindBeginObject {
		obj := capabilities.child(name)
		optional(obj, asBool, "optional")
		suffix = required(obj, asBytes, "value")
		obj.finish()
	} else {
		suffix = orZero(optional(capabilities, asBytes, name))
	}
	if len(suffix) > maxSuffix {
		capabilities.failf(name, "it is longer than the limit of %d bytes", maxSuffix)
		return nil
	}
	if len(suffix) > 0 {
		p.remarkf("The capability dataSuffix appends %#x to calldata, and the calls were judged with it.", suffix)
	}
	return suffix
}

// withSuffix returns a call's data with a dataSuffix. A smart account puts that after its own calldata instead, so the call
// must mean the same without it. The decode stage sees to that for a call that has arguments.
func withSuffix(obj *object, call verdict.BatchCall, suffix []byte) []byte {
	const selectorLength = 4
	if len(suffix) == 0 {
		return call.Data
	}
	isTaggedPayment := len(call.Data) == 0 && bytes.HasSuffix(suffix, AttributionEnd)
	if call.To == nil || len(call.Data) < selectorLength && !isTaggedPayment {
		obj.failf("data", "the dataSuffix would make it another call, and wallets differ on whether they append that here")
	}
	return slices.Concat(call.Data, suffix)
}

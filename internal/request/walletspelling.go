package request

import (
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// The parameters of a wallet's JSON-RPC call reach that wallet as they are. So they must mean to it what they mean to us.

const mayBePassedOver = "a wallet may pass over this member and sign without it; call it %s"

// walletNames has the name that wallets know for each alias that decides what is called, and that they may pass over.
var walletNames = map[string]string{
	"target": "to", "contractAddress": "to", "calldata": "data", "valueWei": "value", "ethValue": "value",
}

// quantityNames are the members whose text MetaMask reads as hex, with or without 0x.
var quantityNames = []string{"value", "nonce", "gas", "gasLimit", "gasPrice", "maxFeePerGas", "maxPriorityFeePerGas", "maxFeePerBlobGas"}

// differsAsHex fits the decimal numbers from ten up.
var differsAsHex = regexp.MustCompile(`^0*[1-9][0-9]+$`)

// checkWalletSpelling refuses the members of a transaction, a batch or a call that a wallet may read otherwise. It takes none.
func checkWalletSpelling(obj *object) {
	for _, alias := range slices.Sorted(maps.Keys(walletNames)) {
		// If both are given, they are held to agree when they are read.
		if name := walletNames[alias]; obj.has(alias) && !obj.has(name) {
			obj.failf(alias, mayBePassedOver, name)
		}
	}
	if name, isSerialized := obj.find(rawNames...); isSerialized {
		obj.failf(name, "a wallet may pass over this member and sign the others; give it to eth_sendRawTransaction as the parameter")
	}
	for _, name := range quantityNames {
		text, _ := asString(obj.members[name])
		number, err := parseNumber(text, 256)
		if err == nil && differsAsHex.MatchString(text) {
			obj.failf(name, "wallets differ on whether %s is decimal or hex; if it is decimal, write %#x", number, number)
		}
	}
}

// checkBatchSpelling does so for an EIP-5792 batch and its calls, which have no member input.
func checkBatchSpelling(batch *object) {
	checkWalletSpelling(batch)
	var calls []jsontext.Value
	// A list that is malformed or too long is reported when it is read.
	if json.Unmarshal(batch.members["calls"], &calls) != nil || len(calls) > MaxCalls {
		return
	}
	for i, value := range calls {
		call := batch.open(fmt.Sprintf("calls[%d]", i), value)
		checkWalletSpelling(call)
		if call.has("input") && !call.has("data") {
			call.failf("input", mayBePassedOver, "data")
		}
	}
}

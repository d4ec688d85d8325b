package request

import (
	"bytes"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/verdict"
)

// isBuilderFile fits what Safe's Transaction Builder exports, and what scripts write for it to import.
func isBuilderFile(obj *object) bool {
	if !obj.has("transactions") {
		return false
	}
	first := obj.firstItem("transactions")
	_, namesMethod := first.members["contractMethod"]
	// Another tool's answer may have such a header too, but the Builder's calls never name a sender.
	hasHeader := obj.has("meta") && obj.has("version", "createdAt") && !first.has("from")
	return namesMethod || hasHeader || peek(obj.members["meta"]).has("txBuilderVersion", "createdFromSafeAddress")
}

// readBuilderFile reads the calls as the Safe's own. The file has no nonce, and does not say
// which MultiSend will carry them, so any Safe transaction that was made of it here would be a guess.
func (p *parser) readBuilderFile(obj *object) {
	calls := callList(obj, "transactions", p.readBuilderCall)
	p.readBuilderSafe(obj)
	p.dropEnvelopeRemarks(obj)
	if len(calls) == 1 {
		p.Subject.Kind = verdict.Transaction
		p.Subject.Tx = &verdict.Tx{BatchCall: calls[0]}
	} else {
		p.setBatch(calls, nil)
	}
	p.remarkf("The file was judged as calls that its Safe makes. It has no nonce, so the verdict has no safeTxHash. " +
		"Before signing, ask about the Safe transaction that is made of it.")
}

// readBuilderSafe reads which Safe a file is for. One that does not say is never taken to be for the caller's wallet.
func (p *parser) readBuilderSafe(obj *object) {
	if safe := optional(obj, asAddress, "safe", "safeAddress"); safe != nil {
		p.setSender(obj, "safe", *safe)
	}
	const name = "createdFromSafeAddress"
	meta := peek(nil)
	if obj.has("meta") {
		meta = obj.child("meta")
	}
	if string(meta.members[name]) == `""` {
		meta.drop(name)
	}
	if safe := optional(meta, asAddress, name); safe != nil {
		p.setSender(meta, name, *safe)
	}
	p.dropEnvelopeRemarks(meta)
	meta.finish()
	if p.Subject.From == nil {
		obj.failf("from", "it is missing, and so is meta.%s; a Transaction Builder file is for another account "+
			"than the agent's, so give its Safe as from", name)
	}
}

func (p *parser) readBuilderCall(entry *object) verdict.BatchCall {
	// The Builder ignores this member, and other tools that read its files obey it.
	if orZero(optional(entry, asUint64, "operation")) != 0 {
		entry.failf("operation", "a Transaction Builder file holds only plain calls; give a delegatecall as safe and safeTx")
	}
	// The Builder's form leaves these empty where nothing was typed.
	for _, name := range []string{"value", "data"} {
		if string(entry.members[name]) == `""` {
			entry.drop(name)
		}
	}
	to := required(entry, asAddress, "to")
	call := verdict.BatchCall{To: &to, Value: orZero(optional(entry, asAmount, "value")), Data: readBuilderData(entry)}
	if to == (common.Address{}) && len(call.Data) > 0 {
		entry.failf("to", "it is the zero address, which some versions of MultiSend take for the Safe itself; give the address")
	}
	// A short list of values can stand for long calldata, which counts as the hex that it would be.
	p.encodedBytes += 2 * len(call.Data)
	if p.encodedBytes > MaxBytes {
		entry.failf("", "with the calldata up to here, the request is larger than the limit of 1 MiB")
	}
	return call
}

// readBuilderData returns a call's data, which is given as it is, as a method with its values, or as both.
// The Builder then sends the data, and other tools the method, so they must agree.
func readBuilderData(entry *object) []byte {
	data := optional(entry, asBytes, "data")
	function := readContractMethod(entry)
	if function == nil {
		entry.drop("contractInputsValues")
		return orZero(data)
	}
	if data != nil && !entry.has("contractInputsValues") {
		if !bytes.HasPrefix(*data, function.Selector[:]) {
			entry.failf("data", "it is no call of contractMethod, and tools differ on which of them they send")
		}
		return *data
	}
	encoded := encodeInputs(entry, function)
	if data != nil && !bytes.Equal(*data, encoded) {
		entry.failf("data", "it disagrees with contractMethod and its values, and tools differ on which of them they send")
	}
	return encoded
}

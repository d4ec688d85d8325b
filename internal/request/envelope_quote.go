package request

import (
	"strings"

	"github.com/clearwatch/clearwatch/internal/abi"
)

// permitNames are the members in which aggregators put the permit that their transaction needs.
var permitNames = []string{"permit2", "permitData", "permit"}

// isQuoteWithPermit fits an aggregator's answer that has typed data under one of permitNames, there or under eip712 as 0x has it.
func isQuoteWithPermit(obj *object) bool {
	name, hasPermit := obj.find(permitNames...)
	if !hasPermit || obj.has(formNames...) || obj.isTransaction() {
		return false
	}
	permit := peek(obj.members[name])
	return isBareTypedData(permit) || isBareTypedData(peek(permit.members["eip712"]))
}

// readQuoteWithPermit reads the permit, which is signed first. The transaction cannot be run until it has that signature.
func (p *parser) readQuoteWithPermit(obj *object) {
	name, _ := obj.find(permitNames...)
	permit := p.readPermit(obj.child(name))
	if permit == nil {
		return
	}
	if wrapper := obj.findWrapper(); wrapper != "" {
		p.setTransactionAside(obj, wrapper, permit)
	} else {
		p.dropRemarks(obj)
	}
	p.setTypedData(obj, name, permit)
}

// readPermit returns nil if it fails the input.
func (p *parser) readPermit(obj *object) *abi.TypedData {
	// Some clients sign this hash, and never look at the data.
	statedHash := optional(obj, asHash, "hash")
	var permit *abi.TypedData
	if obj.has("eip712") {
		inner := obj.child("eip712")
		permit = takeTypedData(inner)
		inner.finish()
	} else {
		permit = takeTypedData(obj)
	}
	p.dropEnvelopeRemarks(obj)
	obj.finish()
	if permit != nil && statedHash != nil && *statedHash != permit.Hash() {
		obj.failf("hash", "it is not the hash of the typed data beside it, which is %s", permit.Hash())
	}
	return permit
}

// setTransactionAside reads a quote's transaction only for its sender and chain, and to see that it is the one that uses the permit.
// Any other would be a second request, to which the permit's verdict might be taken to apply.
func (p *parser) setTransactionAside(obj *object, name string, permit *abi.TypedData) {
	p.readWrapper(obj, name)
	tx := p.Subject.Tx
	spender := permit.Message.Field("spender")
	isPermit := strings.HasPrefix(permit.PrimaryType, "Permit") && spender.Kind() == abi.Address
	if !isPermit || tx == nil || p.TxHash != nil || tx.To == nil || *tx.To != spender.Address() {
		obj.failf(fieldName(name), "it holds a request that is no call to the spender of the permit beside it; ask about each")
	}
	p.Subject.Tx = nil
	p.SigningHash = nil
	p.IsPermitOfQuote = true
	p.remarkf("Only the quote's permit was judged, since it is signed first. " +
		"Before sending the transaction, ask about that on its own, with the signature in it.")
}

package request

import (
	"fmt"

	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/clearwatch/clearwatch/verdict"
)

// readWalletRequest reads the JSON-RPC request that a wallet would be sent.
func (p *parser) readWalletRequest(outer *object) {
	outer.take("jsonrpc")
	outer.take("id")
	method, list := required(outer, asString, "method"), outer.list("params")
	o := &object{path: outer.path, members: map[string]jsontext.Value{}, err: outer.err}
	for i, value := range list {
		o.members[fmt.Sprintf("params[%d]", i)] = value
	}
	const first, second = "params[0]", "params[1]"
	takes := func(n int) bool {
		if len(list) != n {
			o.failf("params", "%s takes %d, not %d", method, n, len(list))
		}
		return len(list) == n
	}
	switch method {
	case "eth_sendTransaction", "eth_signTransaction", "eth_sendRawTransaction":
		if takes(1) {
			p.readWrapped(o, first)
		}
	case "wallet_sendCalls":
		if takes(1) {
			batch := o.child(first)
			p.readParties(batch)
			p.readCalls(batch)
			batch.finish()
		}
	case "eth_signTypedData", "eth_signTypedData_v3", "eth_signTypedData_v4":
		if takes(2) {
			p.nameSender(o, first, required(o, asAddress, first))
			p.readTypedData(o, second)
		}
	case "personal_sign":
		if takes(2) {
			p.Subject.Kind, p.Subject.Message = verdict.Message, new(required(o, asMessage, first))
			p.nameSender(o, second, required(o, asAddress, second))
		}
	case "eth_sign":
		if takes(2) {
			p.nameSender(o, first, required(o, asAddress, first))
			p.Subject.Kind, p.Subject.Message = verdict.RawHash, new(hexutil.Bytes(required(o, asBytes, second)))
		}
	case "eth_sendUserOperation":
		if takes(2) {
			p.readUserOperation(o.child(first), required(o, asAddress, second))
		}
	default:
		o.failf("method", "%s is not supported", verdict.Quote(method))
	}
}

// readWrapped reads a transaction that stands in a member of its own, as an
// object or serialized.
func (p *parser) readWrapped(o *object, name string) {
	if o.members[name].Kind() == '"' {
		p.readRaw(o, name)
		return
	}
	inner := o.child(name)
	p.readParties(inner)
	p.readTransaction(inner)
	inner.finish()
}

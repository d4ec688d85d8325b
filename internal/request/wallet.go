package request

import (
	"fmt"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/clearwatch/clearwatch/verdict"
)

// A request's parameters are read as the members of an object. These are their names.
const (
	firstParam  = "params[0]"
	secondParam = "params[1]"
)

// walletMethod says how to read the parameters of one JSON-RPC method.
type walletMethod struct {
	paramCount int
	read       func(p *parser, params *object)
}

var walletMethods = map[string]walletMethod{
	"eth_sendTransaction":    {paramCount: 1, read: (*parser).readSendTransaction},
	"eth_signTransaction":    {paramCount: 1, read: (*parser).readSendTransaction},
	"eth_sendRawTransaction": {paramCount: 1, read: (*parser).readSendTransaction},
	"wallet_sendCalls":       {paramCount: 1, read: (*parser).readSendCalls},
	"eth_signTypedData":      {paramCount: 2, read: (*parser).readSignTypedData},
	"eth_signTypedData_v1":   {paramCount: 2, read: (*parser).readSignTypedData},
	"eth_signTypedData_v3":   {paramCount: 2, read: (*parser).readSignTypedData},
	"eth_signTypedData_v4":   {paramCount: 2, read: (*parser).readSignTypedData},
	"personal_sign":          {paramCount: 2, read: (*parser).readPersonalSign},
	"eth_sign":               {paramCount: 2, read: (*parser).readEthSign},
	"eth_sendUserOperation":  {paramCount: 2, read: (*parser).readSendUserOperation},
}

// readWalletRequest reads the JSON-RPC request that a wallet would be sent.
func (p *parser) readWalletRequest(obj *object) {
	obj.drop("jsonrpc", "id")
	name := required(obj, asString, "method")
	list := obj.list("params")
	method, isSupported := walletMethods[name]
	if !isSupported {
		obj.failf("method", "%s is not supported", verdict.Quote(name))
		return
	}
	if name == "personal_sign" {
		list = withoutPassword(list)
	}
	if len(list) != method.paramCount {
		obj.failf("params", "%s takes %d, not %d", name, method.paramCount, len(list))
		return
	}
	params := &object{path: obj.path, members: map[string]jsontext.Value{}, firstErr: obj.firstErr}
	for i, value := range list {
		params.members[fmt.Sprintf("params[%d]", i)] = value
	}
	method.read(p, params)
}

// withoutPassword drops the third parameter of personal_sign. It once unlocked a node's key, and clients still send it, mostly empty.
func withoutPassword(params []jsontext.Value) []jsontext.Value {
	if len(params) != 3 {
		return params
	}
	if kind := params[2].Kind(); kind != jsontext.KindString && kind != jsontext.KindNull {
		return params
	}
	return params[:2]
}

// signerAndPayload names the two parameters of a method that signs. Wallets take them in either order,
// and go by the method's own order unless only the other one has an address in the signer's place.
func signerAndPayload(params *object, signer, payload string) (string, string) {
	looksLikeAddress := func(name string) bool {
		text, _ := asString(params.members[name])
		return isHex(text) && common.IsHexAddress(text)
	}
	if !looksLikeAddress(signer) && looksLikeAddress(payload) {
		return payload, signer
	}
	return signer, payload
}

// unquoteObject lets a parameter that is an object come as JSON in a string. A tool's schema can give all of a list only one type.
func unquoteObject(params *object, name string) {
	text, err := asString(params.members[name])
	if err == nil && jsontext.Value(text).Kind() == jsontext.KindBeginObject {
		params.members[name] = jsontext.Value(text)
	}
}

// readSendTransaction reads a transaction that is given as an object, or serialized.
func (p *parser) readSendTransaction(params *object) {
	unquoteObject(params, firstParam)
	if params.members[firstParam].Kind() == jsontext.KindString {
		p.readSerialized(params, firstParam)
		return
	}
	tx := params.child(firstParam)
	checkWalletSpelling(tx)
	p.readChainAndSender(tx)
	p.readTransaction(tx)
	tx.finish()
}

func (p *parser) readSendCalls(params *object) {
	unquoteObject(params, firstParam)
	batch := params.child(firstParam)
	checkBatchSpelling(batch)
	p.readChainAndSender(batch)
	p.readCalls(batch)
	batch.finish()
}

func (p *parser) readSignTypedData(params *object) {
	signer, payload := signerAndPayload(params, firstParam, secondParam)
	p.readSignerParam(params, signer)
	p.readTypedData(params, payload)
}

func (p *parser) readPersonalSign(params *object) {
	signer, payload := signerAndPayload(params, secondParam, firstParam)
	p.readMessage(params, payload)
	p.readSignerParam(params, signer)
}

func (p *parser) readEthSign(params *object) {
	p.readSignerParam(params, firstParam)
	data := hexutil.Bytes(required(params, asBytes, secondParam))
	p.Subject.Kind = verdict.RawHash
	p.Subject.Message = &data
}

func (p *parser) readSendUserOperation(params *object) {
	unquoteObject(params, firstParam)
	operation := params.child(firstParam)
	entryPoint := required(params, asAddress, secondParam)
	p.readUserOperation(operation, entryPoint)
}

func (p *parser) readSignerParam(params *object, name string) {
	signer := required(params, asAddress, name)
	p.setSender(params, name, signer)
}

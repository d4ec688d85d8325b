// Package request turns every form of input into a subject.
//
// What is judged must be what is signed, so nothing is dropped, guessed or
// rounded: an unknown field, two aliases that disagree and a form that is not
// supported are all errors, each of which names its field.
package request

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/clearwatch/clearwatch/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

// MaxBytes is the size of the largest request.
const MaxBytes = 1 << 20

const maxNote = 500

// ErrTooLarge reports a request over MaxBytes.
var ErrTooLarge = &Error{Cause: errors.New("the request is larger than the limit of 1 MiB")}

var (
	chainNames   = []string{"chainId", "chain", "networkId"}
	wrapperNames = []string{"transaction", "tx"}
	unsupported  = []string{
		"calls", "typedData", "message", "authorization", "authorizationList", "userOperation", "entryPoint",
		"safe", "safeTx", "blobVersionedHashes", "maxFeePerBlobGas", "expect",
	}
)

// Text undoes what editors and shells do to a saved file: a byte order mark, or UTF-16.
func Text(saved []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), saved)
	return text, err
}

// Parse reads a request for one of the given chains. Its errors are of type *Error.
func Parse(input []byte, chains chain.Networks) (verdict.Request, error) {
	if len(input) > MaxBytes {
		return verdict.Request{}, ErrTooLarge
	}
	text, err := Text(input)
	if err != nil {
		return verdict.Request{}, &Error{Cause: err}
	}
	root, err := parseObject(text)
	if err != nil {
		return verdict.Request{}, err
	}
	p := parser{chains: chains}
	p.Note = verdict.Clean(orZero(optional(root, asString, "note")), maxNote)
	p.DryRun = orZero(optional(root, asBool, "dryRun"))
	p.readParties(root)
	p.readBody(root)
	root.finish()
	p.settleChain(root)
	return p.Request, *root.err
}

type parser struct {
	verdict.Request
	chains chain.Networks
	chain  *uint64 // the outermost that was named
}

// readParties reads the chain and the sender, which any level may state.
func (p *parser) readParties(o *object) {
	if id := optional(o, p.asChain, chainNames...); id != nil {
		p.nameChain(*id)
	}
	if from := optional(o, asAddress, "from"); from != nil {
		if p.Subject.From != nil && *p.Subject.From != *from {
			o.failf("from", "it disagrees with the request's own from")
		}
		p.Subject.From = from
	}
}

// nameChain takes the outermost chain as the request's. An inner one that
// differs is kept for the rules: it is a known trick, not a slip of the pen.
func (p *parser) nameChain(id uint64) {
	switch {
	case p.chain == nil && id != 0:
		p.chain = &id
	case p.chain == nil || *p.chain != id:
		p.Subject.SignsForChain = &id
	}
}

func (p *parser) settleChain(root *object) {
	switch {
	case p.chain == nil && len(p.chains) == 1:
		p.Subject.ChainID = p.chains[0].ID
	case p.chain == nil:
		root.failf("chainId", "it is missing; name one of %s", p.chains)
	case p.chains.Find(strconv.FormatUint(*p.chain, 10)) == nil:
		root.failf("chainId", "unknown chain %d; this guard has %s", *p.chain, p.chains)
	default:
		p.Subject.ChainID = *p.chain
	}
}

// asChain reads an id, a CAIP-2 id such as eip155:1, or a name.
func (p *parser) asChain(value jsontext.Value) (uint64, error) {
	text, err := asString(value)
	if err != nil {
		text = string(value)
	}
	return chainID(text, p.chains)
}

func chainID(text string, chains chain.Networks) (uint64, error) {
	for _, networks := range []chain.Networks{chains, chain.Known()} {
		if n := networks.Find(text); n != nil {
			return n.ID, nil
		}
	}
	id, err := number(strings.TrimPrefix(text, "eip155:"), exactBits)
	if err != nil || id.Sign() == 0 {
		return 0, fmt.Errorf("unknown chain %s; this guard has %s", verdict.Quote(text), chains)
	}
	return id.Uint64(), nil
}

// readBody finds the request's form.
func (p *parser) readBody(o *object) {
	if _, ok := o.find("method"); ok {
		p.readWalletRequest(o)
	} else if name, ok := o.find(wrapperNames...); ok {
		value, _ := o.take(name)
		p.readWrapped(o, name, value)
	} else {
		p.readTransaction(o)
	}
}

// readWrapped reads a transaction that stands in a member of its own, as an
// object or serialized.
func (p *parser) readWrapped(o *object, name string, value jsontext.Value) {
	inner := &object{path: o.path, members: map[string]jsontext.Value{name: value}, err: o.err}
	if value.Kind() == '"' {
		p.readRaw(inner, name)
		return
	}
	inner = o.open(name, value)
	p.readParties(inner)
	p.readTransaction(inner)
	inner.finish()
}

// readWalletRequest reads the JSON-RPC request that a wallet would be sent.
func (p *parser) readWalletRequest(o *object) {
	o.take("jsonrpc")
	o.take("id")
	switch method, params := required(o, asString, "method"), o.list("params"); method {
	case "eth_sendTransaction", "eth_signTransaction", "eth_sendRawTransaction":
		if len(params) != 1 {
			o.failf("params", "%s takes one transaction, not %d", method, len(params))
			return
		}
		p.readWrapped(o, "params[0]", params[0])
	default:
		o.failf("method", "%s is not supported yet", verdict.Quote(method))
	}
}

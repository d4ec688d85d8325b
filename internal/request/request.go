// Package request turns every form of input into a subject.
//
// What is judged must be what is signed, so nothing is dropped, guessed or
// rounded: an unknown field, two aliases that disagree and two forms at once
// are all errors, each of which names its field.
package request

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/verdict"
)

// The limits of a request.
const (
	MaxBytes = 1 << 20
	// SmallBytes is the size up to which a request is bounded only by number, so that large ones cannot crowd it out.
	SmallBytes = 32 << 10
	MaxCalls   = 1000
	MaxDepth   = 32 // of calls within calls
)

const maxNote = 500

// ErrTooLarge reports a request over MaxBytes.
var ErrTooLarge = &Error{Cause: errors.New("the request is larger than the limit of 1 MiB")}

var chainNames = []string{"chainId", "chain", "networkId"}

// Text undoes what editors and shells do to a saved file: a byte order mark, or UTF-16.
func Text(saved []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), saved)
	return text, err
}

// Context is what a request may leave unsaid.
type Context struct {
	Chains chain.Networks
	Policy *policy.Policy // for a chain's only wallet
	Chunks *Chunks        // nil where there are none
	Defaults
}

// Defaults are what a client was set up with, as they were typed.
type Defaults struct{ Chain, Wallet string }

// Parse reads a request. Its errors are of type *Error.
func Parse(input []byte, in Context) (verdict.Request, error) {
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
	p := parser{chains: in.Chains, chunks: in.Chunks, size: len(text)}
	p.readLevel(root)
	p.settleChain(root, in.Chain)
	if *root.err == nil {
		p.settleSender(root, in)
		p.Expect = readExpect(root, p.expect, in.Chains.ByID(p.Subject.ChainID))
	}
	return p.Request, *root.err
}

type parser struct {
	verdict.Request
	chains chain.Networks
	chain  *uint64 // the outermost that was named
	chunks *Chunks
	expect jsontext.Value // it names tokens, so it is read once the chain is known

	depth, unpacked int    // wrappers entered, and bytes
	size, inflated  int    // of the input, and of what its gzip has given
	chainRemark     string // a member that was passed over, and speaks of a chain
	senderRemarks   []senderRemark
}

// readLevel reads the whole input, or what a wrapper holds.
func (p *parser) readLevel(o *object) {
	p.unpack(o)
	p.Note = cmp.Or(p.Note, verdict.Clean(orZero(optional(o, asString, "note")), maxNote))
	p.DryRun = orZero(optional(o, asBool, "dryRun")) || p.DryRun
	if expect, ok := o.take("expect"); ok && p.expect != nil {
		o.failf("expect", "the request has another")
	} else if ok {
		p.expect = expect
	}
	// These shape a tool's answer. Nothing skips verification.
	for _, name := range []string{"compact", "omitTransactionData", "skipVerification"} {
		optional(o, asBool, name)
	}
	optional(o, oneOf([]string{"compact", "full"}), "responseMode")
	if p.readParties(o); *o.err == nil {
		p.readBody(o)
	}
	o.finish()
}

// readParties reads the chain and the sender, which any level may state.
func (p *parser) readParties(o *object) {
	if id := optional(o, p.asChain, chainNames...); id != nil {
		p.nameChain(*id)
	}
	if from := optional(o, asAddress, "from"); from != nil {
		p.nameSender(o, "from", *from)
	}
}

func (p *parser) nameSender(o *object, field string, from common.Address) {
	if p.Subject.From != nil && *p.Subject.From != from {
		o.failf(field, "it disagrees with the request's own from")
	}
	p.Subject.From = &from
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

func (p *parser) settleChain(root *object, fallback string) {
	if p.chain == nil && p.chainRemark != "" {
		root.failf("chainId", "it is missing, and %s speaks of a chain, so none is assumed", p.chainRemark)
	}
	if p.chain == nil && fallback != "" {
		id, err := chainID(fallback, p.chains)
		if p.chain = &id; err != nil {
			root.fail("--chain", err)
		}
	}
	switch {
	case p.chain == nil && len(p.chains) == 1:
		p.Subject.ChainID = p.chains[0].ID
	case p.chain == nil:
		root.failf("chainId", "it is missing; name one of %s", p.chains)
	case p.chains.ByID(*p.chain) == nil:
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
	text = strings.TrimSpace(text)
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

// readBody finds the request's form. The members of any other are left over, and so refused.
func (p *parser) readBody(o *object) {
	form, _ := o.find(formNames...)
	switch form {
	case "method":
		p.readWalletRequest(o)
	case "calls":
		p.readCalls(o)
	case "typedData":
		p.readTypedData(o, form)
	case "message":
		p.Subject.Kind, p.Subject.Message = verdict.Message, new(required(o, asMessage, form))
	case "authorization":
		p.readDelegation(o.child(form))
	case "userOperation":
		p.readUserOperation(o.child(form), required(o, asAddress, "entryPoint"))
	case "safeTx":
		p.readSafeTx(o)
	default:
		if o.isTransaction() {
			p.readTransaction(o)
		} else if name := o.wrapper(); name != "" {
			p.readWrapper(o, name)
		} else {
			p.readTransaction(o) // which says what is missing
		}
	}
}

package request

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

// formNames are the members that give a request another form than a transaction.
var formNames = []string{"method", "calls", "typedData", "message", "authorization", "userOperation", "safeTx"}

// parser builds up one request as it reads the levels of the input.
type parser struct {
	verdict.Request
	chains chain.Networks
	chunks *Chunks

	// namedChain is the outermost chain that the input names.
	namedChain *uint64
	// rawExpect names tokens, so it is read only once the chain is known.
	rawExpect jsontext.Value

	wrapperDepth  int
	inputBytes    int
	unpackedBytes int // from gzip and from chunks
	inflatedBytes int // from gzip alone
	encodedBytes  int // of calldata that is made from a method and its values

	// chainRemark is the path of a member that was passed over, and speaks of a chain.
	chainRemark   string
	senderRemarks []senderRemark
}

// readRoot reads the input, and then fills in what it leaves unsaid.
func (p *parser) readRoot(root *object, context Context) {
	p.readLevel(root)
	if p.namedChain == nil && p.chainRemark != "" {
		root.failf("chainId", "it is missing, and %s speaks of a chain, so none is assumed", p.chainRemark)
	}
	p.Subject.ChainID = context.resolveChain(root, p.namedChain)
	if root.err() != nil {
		return
	}
	p.resolveSender(root, context)
	p.Expect = readExpect(root, p.rawExpect, context.Chains.ByID(p.Subject.ChainID))
}

// readLevel reads the whole input, or what a wrapper holds.
func (p *parser) readLevel(obj *object) {
	p.unpack(obj)
	p.readOptions(obj)
	p.readChainAndSender(obj)
	if obj.err() == nil {
		p.readBody(obj)
	}
	obj.finish()
}

// readOptions reads what the caller says about a request, at any level. The outermost note is the one that is kept.
func (p *parser) readOptions(obj *object) {
	note := verdict.Clean(orZero(optional(obj, asString, "note")), maxNote)
	p.Note = cmp.Or(p.Note, note)
	if orZero(optional(obj, asBool, "dryRun")) {
		p.DryRun = true
	}
	if orZero(optional(obj, asBool, "willRetry")) {
		p.WillRetry = true
	}
	p.readX402(obj)
	if expect, ok := obj.take("expect"); ok {
		if p.rawExpect == nil {
			p.rawExpect = expect
		} else {
			obj.failf("expect", "the request has another")
		}
	}
	// These members only shape a tool's answer, so they are checked and not kept. Nothing skips verification.
	for _, name := range []string{"compact", "omitTransactionData", "skipVerification"} {
		optional(obj, asBool, name)
	}
	optional(obj, oneOf([]string{"compact", "full"}), "responseMode")
}

// readChainAndSender reads the two things that any level may state.
func (p *parser) readChainAndSender(obj *object) {
	if id := readChain(obj, p.chains); id != nil {
		p.setChain(*id)
	}
	if from := optional(obj, asAddress, "from"); from != nil {
		p.setSender(obj, "from", *from)
	}
}

// readBody finds the request's form. The members of any other form are left over, and so refused.
func (p *parser) readBody(obj *object) {
	if p.readEnvelope(obj) {
		return
	}
	form, _ := obj.find(formNames...)
	switch form {
	case "method":
		p.readWalletRequest(obj)
	case "calls":
		p.readAccount(obj)
		p.readCalls(obj)
	case "typedData":
		p.readTypedData(obj, form)
	case "message":
		p.readAccount(obj)
		p.readMessage(obj, form)
	case "authorization":
		p.readDelegation(obj.child(form))
	case "userOperation":
		operation := obj.child(form)
		entryPoint := required(obj, asAddress, "entryPoint")
		p.readUserOperation(operation, entryPoint)
	case "safeTx":
		p.readSafeTx(obj)
	default:
		p.readTransactionOrWrapper(obj)
	}
}

// readTransactionOrWrapper reads an object that names no form. One that is neither a transaction
// nor a wrapper is read as a transaction, so that the error says what is missing.
func (p *parser) readTransactionOrWrapper(obj *object) {
	if obj.isTransaction() {
		p.readTransaction(obj)
		return
	}
	name := obj.findWrapper()
	// With no other request, any text here is meant as one, so the error should say what is wrong with it.
	if name == "" && obj.members["payload"].Kind() == jsontext.KindString {
		name = "payload"
	}
	if name == "" {
		p.readTransaction(obj)
		return
	}
	p.readWrapper(obj, name)
}

// remarkf tells the sender something about how its input was read.
func (p *parser) remarkf(format string, args ...any) {
	// A batch may repeat one remark for each of its calls, or have a thousand that differ.
	const maxRemarks = 10
	remark := fmt.Sprintf(format, args...)
	if len(p.Remarks) < maxRemarks && !slices.Contains(p.Remarks, remark) {
		p.Remarks = append(p.Remarks, remark)
	}
}

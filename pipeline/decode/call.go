package decode

import (
	"errors"
	"fmt"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/abi"
	"github.com/clearwatch/clearwatch/chain"
	"github.com/clearwatch/clearwatch/metadata"
	"github.com/clearwatch/clearwatch/pipeline"
	"github.com/clearwatch/clearwatch/pipeline/hints"
	"github.com/clearwatch/clearwatch/verdict"
)

// frame is a call that is to be read.
type frame struct {
	from, to common.Address
	value    verdict.Amount
	data     []byte
	nowhere  bool   // it has no target: a creation, or a signature for no contract
	delegate bool   // it runs the code of to in the account from
	route    *route // the swap that it is a step of, in a router's multicall
}

func frameOf(from common.Address, call verdict.BatchCall) frame {
	if call.To == nil {
		return frame{from: from, value: call.Value, data: call.Data, nowhere: true}
	}
	return frame{from: from, to: *call.To, value: call.Value, data: call.Data}
}

// call is a frame that is being read.
type call struct {
	*reader
	frame
	node
	reading pipeline.Reading

	target verdict.Account
	args   abi.Value
	// paid is set once the meaning accounts for the call's value.
	paid bool
}

func (c *call) arg(name string) abi.Value { return c.args.Field(name) }

// undecoded marks a call of which some part could not be read.
func (c *call) undecoded(why string) {
	c.Trust, c.reading.Stated = verdict.TrustNone, false
	c.field("Not read", why)
}

func (r *reader) calls(frames []frame) []node {
	r.lookAhead(frames)
	var nodes []node
	for _, f := range frames {
		n, ok := r.within(f, (*call).read)
		if !ok {
			break
		}
		nodes = append(nodes, n)
	}
	return nodes
}

// within gives read a new call, and keeps what it makes of it. It fails past the limits.
func (r *reader) within(f frame, read func(*call)) (node, bool) {
	if !r.enter() {
		return node{}, false
	}
	defer r.leave()
	c := &call{reader: r, frame: f}
	if c.Trust = verdict.TrustNone; !f.nowhere {
		c.To = new(f.to)
	}
	place := len(r.Readings) // so that a call comes before those inside it
	r.Readings = append(r.Readings, pipeline.Reading{})
	read(c)
	c.Intent = verdict.Clean(c.Intent, maxLabel)
	c.reading.Wraps = len(c.Calls) > 0 && c.Trust == verdict.TrustBuiltin
	c.reading.From, c.reading.To, c.reading.Value, c.reading.Trust = f.from, c.To, f.value, c.Trust
	r.Readings[place] = c.reading
	return c.node, true
}

// lookAhead fetches in one round trip what reading the frames one by one would ask for.
func (r *reader) lookAhead(frames []frame) {
	const most = 20
	var reads chain.Reads
	contracts := map[common.Address]bool{}
	for _, f := range frames {
		if len(f.data) >= 4 && !f.nowhere && !contracts[f.to] && len(contracts) < most {
			contracts[f.to] = true
			identity := chain.IdentityReads(f.to)
			reads = chain.Reads{
				Accounts: append(reads.Accounts, f.to), Slots: append(reads.Slots, identity.Slots...), Queries: append(reads.Queries, identity.Queries...),
			}
		}
	}
	r.read(reads)
}

func (c *call) read() {
	switch {
	case c.nowhere:
		c.creation()
	case c.delegate:
		c.delegatecall()
	case len(c.data) == 0:
		c.payment()
	case c.isMemo():
		c.payment()
		c.field("Memo", string(c.data))
		c.sentence += ", with the memo " + verdict.Quote(string(c.data))
		c.examine("The memo", string(c.data), false)
	default:
		c.target = c.identify(c.to)
		hints.Read(c.Meaning, c.from, c.to, c.data)
		c.function(c.resolve())
		if c.value.Sign() > 0 && !c.paid {
			c.field("Value", c.coins(c.value))
			c.sentence += ", paying " + c.coins(c.value)
		}
	}
}

// isMemo reports whether the data is text for an account that has no code to run it.
// Four bytes can be text by chance, and a longer call cannot: its arguments have zeros.
func (c *call) isMemo() bool {
	if len(c.data) <= 4 || !isReadable(c.data) {
		return false
	}
	c.target = c.identify(c.to)
	target := c.runningAs()
	return target.Kind == verdict.EOA && target.Proxy == nil
}

func (c *call) payment() {
	c.Intent, c.Trust = "Send "+c.network.Coin, verdict.TrustBuiltin
	c.reading.Plain, c.reading.Stated, c.reading.What = true, true, "the payment"
	c.field("To", c.name(c.to))
	c.field("Value", c.coins(c.value))
	c.say("Send %s to %s", c.coins(c.value), c.name(c.to))
	if c.to == c.from && c.value.Sign() == 0 {
		c.say("Make an empty call to itself")
	}
	c.transfer(c.network.NativeToken(), c.from, c.to, c.value)
}

// creation is understood as far as the wallet goes: new code has no rights, so
// all that it can get is the value.
func (c *call) creation() {
	c.Intent, c.Trust = "Create a contract", verdict.TrustStandard
	c.reading.Stated, c.reading.What = true, "the creation"
	c.field("Code", fmt.Sprintf("%d bytes", len(c.data)))
	c.say("Create a contract from %d bytes of code", len(c.data))
	if c.value.Sign() > 0 {
		c.field("Value", c.coins(c.value))
		c.sentence += ", paying it " + c.coins(c.value)
		c.undecoded("nothing says what the new contract does with the value")
	}
}

// function reads a call by the knowledge that fits it.
func (c *call) function(k knowledge) {
	c.unknown()
	if k.format == nil {
		return
	}
	args, err := k.format.Function.Decode(c.data)
	if err != nil {
		c.reading.Malformed = err.Error()
		c.field("Not as encoded by any honest tool", err.Error())
	}
	if errors.Is(err, abi.ErrMalformed) {
		// An old contract reads zeros for what is missing, so that is what is judged.
		if args, _ = k.format.Function.Decode(common.RightPadBytes(c.data, 4+32*len(k.format.Function.Inputs.Members))); !args.Valid() {
			return
		}
	}
	c.args, c.Function, c.reading.What = args, k.format.Function.Signature, "the call of "+verdict.Clean(k.format.Function.Name, maxLabel)
	if c.render(k.format, args, k.trust) && k.mean != nil {
		c.reading.Stated = true
		k.mean(c, k.format.Function.Name)
	}
	if k.shownAs != nil {
		c.showAs(k.shownAs)
	}
}

// showAs puts the operator's own descriptor in the place of our standard words.
func (c *call) showAs(format *metadata.Format) {
	args, err := format.Function.Decode(c.data)
	shown := call{reader: c.reader, frame: c.frame}
	if err == nil && shown.render(format, args, verdict.TrustLocal) {
		c.Intent, c.Fields, c.sentence = shown.Intent, shown.Fields, shown.sentence
		c.reading.Standard, c.Trust = c.Trust == verdict.TrustStandard, verdict.TrustLocal
		c.Calls = append(c.Calls, shown.Calls...)
	}
}

// unknown is how a call is shown until more is known.
func (c *call) unknown() {
	c.reading.Selector = c.data[:min(4, len(c.data))]
	c.Function, c.Intent = fmt.Sprintf("%#x", c.reading.Selector), "Unknown call"
	c.reading.What = "the call " + c.Function
	c.say("Call the unknown function %s of %s", c.Function, c.name(c.to))
}

package decode

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/pipeline/hints"
	"github.com/clearwatch/clearwatch/pipeline/job"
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
	reading job.Reading

	target verdict.Account
	args   abi.Value
	// paid is set once the meaning accounts for the call's value.
	paid bool
	// unwrapped is set where the calls inside have been read already.
	unwrapped bool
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
	outer := r.whole
	if isStep := r.depth > 1 && outer.from == f.from && outer.to == f.to; !isStep {
		outerLeftovers := r.leftovers
		r.whole, r.leftovers = f, leftovers{}
		defer func() {
			r.keepLeftovers()
			r.whole, r.leftovers = outer, outerLeftovers
		}()
	}
	if c.Trust = verdict.TrustNone; !f.nowhere {
		c.To = new(f.to)
	}
	place := len(r.Readings) // so that a call comes before those inside it
	r.Readings = append(r.Readings, job.Reading{})
	read(c)
	c.Intent = verdict.Clean(c.Intent, maxLabel)
	if len(c.Calls) == 0 && r.signedDepth == 0 {
		r.ActsBesideSafes = true
	}
	c.reading.Wraps = len(c.Calls) > 0 && cmp.Or(c.reading.Ours, c.Trust) == verdict.TrustBuiltin
	c.reading.From, c.reading.To, c.reading.Value, c.reading.Trust = f.from, c.To, f.value, c.Trust
	c.reading.DataHash = crypto.Keccak256Hash(f.data)
	// The steps of a multicall or a router run as one call, so that call is open if one of them is.
	isOpenStep := func(step job.Reading) bool {
		return step.IsOpen() && step.From == f.from && step.To != nil && *step.To == f.to && f.from != f.to
	}
	if slices.ContainsFunc(r.Readings[place+1:], isOpenStep) {
		c.reading.Stated = false
	}
	r.Readings[place] = c.reading
	return c.node, true
}

// mostAhead bounds the contracts that are read before they are needed.
const mostAhead = 20

// lookAhead fetches in one round trip what reading the frames one by one would ask for.
func (r *reader) lookAhead(frames []frame) {
	var reads chain.Reads
	contracts := map[common.Address]bool{}
	for _, f := range frames {
		if len(f.data) >= 4 && !f.nowhere && !contracts[f.to] && len(contracts) < mostAhead {
			contracts[f.to] = true
			reads = reads.And(chain.IdentityReads(f.to))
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
		c.positionCeilings()
		c.repaymentCeiling()
		c.followLeftovers()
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
	if c.render(k, args) && k.mean != nil {
		c.reading.Stated = true
		k.mean(c, k.format.Function.Name)
	}
	if k.shownAs != nil {
		if args, err := k.shownAs.format.Function.Decode(c.data); err == nil {
			c.showAs(*k.shownAs, args)
		}
	}
}

// showAs puts a file's words in the place of ours. What we read of the call still
// stands, and no file makes up for a part that we could not read.
func (c *call) showAs(k knowledge, args abi.Value) {
	shown := call{reader: c.reader, frame: c.frame, unwrapped: len(c.Calls) > 0}
	if c.Trust == verdict.TrustNone || !shown.render(k, args) {
		return
	}
	if c.Trust == verdict.TrustBuiltin { // so that a file can add to what we know, and hide none of it
		for _, ours := range c.Fields {
			if !slices.ContainsFunc(shown.Fields, func(theirs verdict.Field) bool { return theirs.Value == ours.Value }) {
				shown.Fields = append(shown.Fields, ours)
			}
		}
	} else if !shown.unwrapped {
		c.sentence = shown.sentence
	}
	c.Intent, c.Fields, c.Calls = shown.Intent, shown.Fields, append(c.Calls, shown.Calls...)
	c.reading.Ours, c.Trust = c.Trust, k.trust
}

// unknown is how a call is shown until more is known.
func (c *call) unknown() {
	c.reading.Selector = c.data[:min(4, len(c.data))]
	c.Function, c.Intent = fmt.Sprintf("%#x", c.reading.Selector), "Unknown call"
	c.reading.What = "the call " + c.Function
	c.say("Call the unknown function %s of %s", c.Function, c.name(c.to))
}

package protocol

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"

	"github.com/ethereum/go-ethereum/crypto"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// Call is a call or a message that is being read.
type Call struct {
	*Reader
	Frame
	Node
	// Reading tells the rules how well it was read.
	Reading job.Reading

	Target verdict.Account
	Args   abi.Value
	// OuterArgs are those that SetArgs has replaced, as when a function's argument is a program.
	OuterArgs abi.Value
	// IsValueRead is set once the words and the meaning account for the coin that the call sends.
	IsValueRead bool
	// isValuePassed is set once the meaning has that coin as a payment to a wrapper.
	isValuePassed bool
}

// Arg returns an argument by the name that our descriptor gives it, or a member of a message.
func (c *Call) Arg(name string) abi.Value { return c.Args.Field(name) }

// Amount returns an argument that is a number.
func (c *Call) Amount(name string) verdict.Amount { return AmountOf(c.Arg(name)) }

// ID names the call that a run will show. For a step of a multicall, that is the multicall.
func (c *Call) ID() job.CallID {
	return job.CallID{From: c.From, To: c.To, DataHash: crypto.Keccak256Hash(c.outer.Data)}
}

// Is reports whether the call has a function's selector.
func (c *Call) Is(function *abi.Function) bool { return bytes.HasPrefix(c.Data, function.Selector[:]) }

// ArgsAs reads the call as a function. The result is not valid unless the call has that function's selector.
func (c *Call) ArgsAs(function *abi.Function) abi.Value {
	if !c.Is(function) {
		return abi.Value{}
	}
	return c.Terms(function.Decode(c.Data))
}

// Terms takes the result of decoding arguments that bound a call. If there are none to read, the call has no bound,
// since a contract with a decoder of its own may take them all the same.
func (c *Call) Terms(args abi.Value, err error) abi.Value {
	if errors.Is(err, abi.ErrMalformed) {
		c.Unbounded("a call whose terms cannot be decoded")
	}
	return args
}

// SetArgs takes the result of decoding a step's arguments, and reports whether there are any to read.
func (c *Call) SetArgs(args abi.Value, err error) bool {
	c.OuterArgs = c.Args
	c.Args = args
	if err != nil {
		c.Reading.Malformed = err.Error()
	}
	if errors.Is(err, abi.ErrMalformed) {
		c.MarkUnread(err.Error())
	}
	return args.Valid()
}

// Abandon is MarkUnread for a call whose terms built-in code cannot state. The contract may take it all the same,
// and a run need not show the most that it allows. So it has no bound, even at a trusted contract.
func (c *Call) Abandon(why string) {
	c.MarkUnread(why)
	c.Unbounded("a call whose terms cannot be read (" + why + ")")
}

// MarkUnread says that some part of the call could not be read, which takes its trust away.
// At a trusted contract that stops nothing, so the most that the call can take must be stated apart.
func (c *Call) MarkUnread(what string) {
	c.Shown.Trust = verdict.TrustNone
	c.Reading.Stated = false
	c.Show("Not read", what)
}

// Steps returns the frames of calls that the target makes to itself, for the same caller.
func (c *Call) Steps(calldata abi.Value) []Frame {
	var frames []Frame
	for _, data := range calldata.Items() {
		frames = append(frames, Frame{From: c.From, To: c.To, Data: data.Bytes()})
	}
	return frames
}

// ShowRaw lists a value's parts under their own names, where nothing better is known.
func (c *Call) ShowRaw(label string, v abi.Value) {
	if len(c.Shown.Fields) > MaxFields {
		return
	}
	switch {
	case len(c.Shown.Fields) == MaxFields:
		c.MarkUnread(fmt.Sprintf("it has more than the limit of %d fields", MaxFields))
	case v.Kind() == abi.Tuple:
		for i, member := range v.Type().Members {
			name := member.Name
			if label != "" {
				name = label + "." + name
			}
			c.ShowRaw(name, v.Index(i))
		}
	case v.Kind() == abi.Array:
		for i, item := range v.Items() {
			c.ShowRaw(fmt.Sprintf("%s[%d]", label, i), item)
		}
	case v.Kind() == abi.Address:
		c.Show(label, c.Name(v.Address()))
	default:
		c.Show(label, v.String())
	}
}

// finishReading completes the reading. The steps of a multicall or a router run as one call, so that is open if one of them is.
func (c *Call) finishReading(holdsOpenStep bool) job.Reading {
	reading := c.Reading
	reading.From = c.From
	reading.To = c.Shown.To
	reading.Value = c.Value
	reading.DataHash = crypto.Keccak256Hash(c.Data)
	reading.Trust = c.Shown.Trust
	reading.Wraps = len(c.Shown.Calls) > 0 && cmp.Or(reading.Ours, reading.Trust) == verdict.TrustBuiltin
	reading.Stated = reading.Stated && !holdsOpenStep
	return reading
}

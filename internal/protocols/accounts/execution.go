package accounts

import (
	"fmt"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
	"github.com/clearwatch/clearwatch/verdict"
)

func readExecution(c *protocol.Call, _ string) {
	c.ActFor(c.To)
	c.PassValue()
	frames := framesOf(c)
	delegates := slices.ContainsFunc(frames, func(frame protocol.Frame) bool { return frame.Delegate })
	if c.To == c.Wallet && c.Meaning.Unwrapped == nil && !delegates && isRequestsOwn(c) {
		for _, frame := range frames {
			c.Meaning.Unwrapped = append(c.Meaning.Unwrapped, frame.BatchCall())
		}
	}
	c.Wrap(c.ReadAll(frames...))
}

// isRequestsOwn reports whether a call is the request's own, or that of its user operation.
func isRequestsOwn(c *protocol.Call) bool {
	kind := c.Job.Subject.Kind
	return kind == verdict.Transaction && c.Depth() == 1 || kind == verdict.UserOp && c.Depth() == 2
}

// framesOf returns the calls that the account is told to make, in whichever form.
func framesOf(c *protocol.Call) []protocol.Frame {
	switch {
	case c.Arg("mode").Valid():
		frames, err := modularFrames(c, c.Arg("mode").Bytes(), c.Arg("execution").Bytes())
		if err != nil {
			c.MarkUnread(err.Error())
		}
		return frames
	case c.Arg("calls").Valid():
		return listedFrames(c.To, c.Arg("calls").Items())
	case c.Arg("to").Kind() == abi.Array:
		return parallelFrames(c)
	default:
		return listedFrames(c.To, []abi.Value{c.Args})
	}
}

func listedFrames(account common.Address, calls []abi.Value) []protocol.Frame {
	var frames []protocol.Frame
	for _, call := range calls {
		frames = append(frames, protocol.Frame{
			From: account, To: call.Field("to").Address(),
			Value: protocol.AmountOf(call.Field("value")), Data: call.Field("data").Bytes(),
			Delegate: call.Field("operation").Bool(),
		})
	}
	return frames
}

// parallelFrames reads a list of targets, one of values and one of data. The list of values may be empty.
func parallelFrames(c *protocol.Call) []protocol.Frame {
	targets := c.Arg("to")
	values := c.Arg("value")
	data := c.Arg("data")
	if data.Len() != targets.Len() || values.Len() != 0 && values.Len() != targets.Len() {
		c.MarkUnread("its lists differ in length")
	}
	var frames []protocol.Frame
	for i, target := range targets.Items() {
		frames = append(frames, protocol.Frame{
			From: c.To, To: target.Address(), Value: protocol.AmountOf(values.Index(i)), Data: data.Index(i).Bytes(),
		})
	}
	return frames
}

// The first byte of an ERC-7579 mode is the kind of call, and the second says whether a failure is passed over.
const (
	singleCall   = 0x00
	batchCall    = 0x01
	delegateCall = 0xff

	revertsOnFailure = 0x00
)

var modularBatch = abi.MustTuple("(address to,uint256 value,bytes data)[] calls")

func modularFrames(c *protocol.Call, mode, execution []byte) ([]protocol.Frame, error) {
	if mode[1] != revertsOnFailure {
		// A call that fails in the run shows nothing of what it takes if it succeeds later.
		c.Unbounded("calls whose failure the account passes over (ERC-7579's try mode)")
	}
	const targetEnd, valueEnd = common.AddressLength, common.AddressLength + 32
	switch {
	case new(big.Int).SetBytes(mode[2:]).Sign() != 0:
		return nil, fmt.Errorf("the mode %#x is a vendor's own", mode)
	case mode[0] == singleCall && len(execution) >= valueEnd:
		value := verdict.NewAmount(new(big.Int).SetBytes(execution[targetEnd:valueEnd]))
		return []protocol.Frame{{From: c.To, To: common.Address(execution), Value: value, Data: execution[valueEnd:]}}, nil
	case mode[0] == delegateCall && len(execution) >= targetEnd:
		return []protocol.Frame{{From: c.To, To: common.Address(execution), Data: execution[targetEnd:], Delegate: true}}, nil
	case mode[0] == batchCall:
		batch, err := modularBatch.Decode(execution)
		return listedFrames(c.To, batch.Field("calls").Items()), err
	default:
		return nil, fmt.Errorf("the mode %#x is unknown, or its call is cut short", mode[0])
	}
}

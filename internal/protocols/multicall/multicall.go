// Package multicall reads the two ways of making several calls in one: Multicall3, and a contract's own multicall.
package multicall

import (
	"embed"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
)

// Role is Multicall3's.
const Role chain.Role = "multicall3"

//go:embed *.json
var files embed.FS

// Protocol is Multicall3.
var Protocol = protocol.Protocol{
	Contracts: []protocol.Contract{{
		Role: Role, Name: "Multicall3",
		Can:        chain.BehaveAsWritten | chain.PayAnyone,
		Addresses:  protocol.Addresses{protocol.EveryChain: {"0xcA11bde05977b3631167028862bE2a173976CA11"}},
		Interfaces: []protocol.Interface{{Descriptor: protocol.MustLoad(files, "multicall3"), Read: readAggregate}},
	}},
}

// Own is the function with which a contract makes calls to itself, for the same caller.
// Any contract can have it, so it is trusted no more than those calls are.
var Own = protocol.Interface{Descriptor: protocol.MustLoad(files, "multicall"), Read: readOwn}

func readOwn(c *protocol.Call, _ string) {
	steps := c.Steps(c.Arg("data"))
	c.Wrap(c.ReadAll(steps...))
	if len(steps) == 0 {
		c.MarkUnread("it holds no call")
	}
}

// readAggregate reads Multicall3, which makes each call in its own name.
func readAggregate(c *protocol.Call, _ string) {
	var frames []protocol.Frame
	for _, inner := range c.Arg("calls").Items() {
		frames = append(frames, protocol.Frame{
			From: c.To, To: inner.Field("target").Address(),
			Value: protocol.AmountOf(inner.Field("value")), Data: inner.Field("callData").Bytes(),
		})
	}
	c.Wrap(c.ReadAll(frames...))
	c.Say("Have Multicall3 act in its own name: %s", c.Sentence)
	c.PassValue()
}

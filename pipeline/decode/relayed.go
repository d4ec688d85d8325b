package decode

import (
	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
	"github.com/clearwatch/clearwatch/pipeline/job"
)

// readRelayedCalls reads the calls in a message that has a relayer make them for the signer, as ERC-2771's forwarder does.
func readRelayedCalls(c *protocol.Call, message *job.TypedMessage) {
	message.Account = c.Wallet
	// A smart account makes the calls itself, once it has checked its owner's signature.
	if !c.NoTarget && c.IsWallet(c.To) {
		message.Account = c.To
	}
	frames := framesIn(c, c.Args, message.Account)
	if len(frames) == 0 {
		return
	}
	c.ActFor(message.Account)
	c.Meaning.Payment = new(job.Payment)
	for _, frame := range frames {
		if !frame.Delegate {
			message.Calls = append(message.Calls, frame.BatchCall())
		}
	}
	nodes := c.ReadAll(frames...)
	c.Shown.Calls = protocol.CallsOf(nodes)
	c.Say("%s, which makes: %s", c.Sentence, protocol.SentenceOf(nodes))
}

// framesIn finds each part of a message that has a target and calldata.
func framesIn(c *protocol.Call, v abi.Value, from common.Address) []protocol.Frame {
	target := protocol.FirstOf(v, "to", "target")
	data := protocol.FirstOf(v, "data", "callData", "calldata")
	if target.Kind() == abi.Address && data.Kind() == abi.Bytes {
		frame := protocol.Frame{From: from, To: target.Address(), Data: data.Bytes()}
		frame.Delegate = protocol.FirstOf(v, "operation", "delegateCall").Bool()
		if value := v.Field("value"); value.Kind() == abi.Uint {
			frame.Value = protocol.AmountOf(value)
		}
		return []protocol.Frame{frame}
	}
	// Some contracts relay calls to themselves.
	if own := v.Field("functionSignature"); own.Kind() == abi.Bytes && !c.NoTarget {
		return []protocol.Frame{{From: from, To: c.To, Data: own.Bytes()}}
	}
	var frames []protocol.Frame
	for _, item := range v.Items() {
		frames = append(frames, framesIn(c, item, from)...)
	}
	return frames
}

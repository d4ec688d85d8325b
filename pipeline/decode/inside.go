package decode

import (
	"regexp"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

var addressInText = regexp.MustCompile(`[0-9a-fA-F]{40,}`)

// findBlocked notes each blocked address in a message, whether it is typed as an address, a number, bytes or text.
func (r *reader) findBlocked(message abi.Value) {
	if len(r.policy.Blocked) == 0 {
		return
	}
	blocked := map[common.Address]bool{}
	for _, address := range r.policy.Blocked {
		blocked[address] = true
	}
	search := func(data []byte) {
		for ; len(data) >= common.AddressLength; data = data[1:] {
			if address := common.Address(data); blocked[address] && address != (common.Address{}) {
				r.NamesBlocked = append(r.NamesBlocked, address)
				delete(blocked, address)
			}
		}
	}
	var walk func(abi.Value)
	walk = func(v abi.Value) {
		search(v.Bytes())
		if v.Kind() == abi.String {
			for _, digits := range addressInText.FindAllString(v.Text(), -1) {
				search(common.FromHex(digits))
			}
		}
		for _, item := range v.Items() {
			walk(item)
		}
	}
	walk(message)
}

// wrappedCalls reads the calls in a message that has a relayer make them for the signer, as ERC-2771's forwarder does.
func (c *call) wrappedCalls(message *job.TypedMessage) {
	message.Account = c.wallet
	if c.To != nil && c.policy.Wallets.Has(c.network.ID, c.to) {
		message.Account = c.to // a smart account that checks its owner's signature
	}
	frames := c.framesIn(c.args, message.Account)
	if len(frames) == 0 {
		return
	}
	c.act(message.Account)
	c.Payment = new(job.Payment)
	for _, f := range frames {
		if !f.delegate {
			message.Calls = append(message.Calls, verdict.BatchCall{To: &f.to, Value: f.value, Data: f.data})
		}
	}
	nodes := c.calls(frames)
	c.Calls = callsOf(nodes)
	c.say("%s, which makes: %s", c.sentence, sentenceOf(nodes))
}

// framesIn finds each part of a message that has a target and calldata.
func (c *call) framesIn(v abi.Value, from common.Address) []frame {
	target, data := firstOf(v, "to", "target"), firstOf(v, "data", "callData", "calldata")
	switch own := v.Field("functionSignature"); {
	case target.Kind() == abi.Address && data.Kind() == abi.Bytes:
		f := frame{from: from, to: target.Address(), data: data.Bytes(), delegate: firstOf(v, "operation", "delegateCall").Bool()}
		if value := v.Field("value"); value.Kind() == abi.Uint {
			f.value = amountOf(value)
		}
		return []frame{f}
	case own.Kind() == abi.Bytes && c.To != nil: // a contract that relays calls to itself
		return []frame{{from: from, to: c.to, data: own.Bytes()}}
	}
	var frames []frame
	for _, item := range v.Items() {
		frames = append(frames, c.framesIn(item, from)...)
	}
	return frames
}

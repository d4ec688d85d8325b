package protocols

import (
	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
	"github.com/clearwatch/clearwatch/pipeline/job"
)

type hint struct {
	function *abi.Function
	read     func(protocol.Hinted)
}

var hints = indexHints()

func indexHints() map[[4]byte][]hint {
	bySelector := map[[4]byte][]hint{}
	for _, p := range all {
		for _, h := range p.Hints {
			for _, signature := range h.Functions {
				function := abi.MustFunction(signature)
				bySelector[function.Selector] = append(bySelector[function.Selector], hint{function: function, read: h.Read})
			}
		}
	}
	return bySelector
}

// ReadHints adds to a meaning what a call may hand over, going by its selector alone.
func ReadHints(meaning *job.Meaning, from, to common.Address, data []byte) {
	if len(data) < 4 {
		return
	}
	for _, h := range hints[[4]byte(data)] {
		// A lenient contract reads zeros for what is missing.
		const longestHead = 4 + 16*32
		args, _ := h.function.Decode(common.RightPadBytes(data, longestHead))
		// A contract with a decoder of its own may still take such arguments, as Seaport does with stray bits in an offset.
		if !args.Valid() {
			meaning.UnreadOffers = append(meaning.UnreadOffers, "a call of "+h.function.Name+" whose arguments cannot be decoded")
			return
		}
		h.read(protocol.Hinted{Meaning: meaning, From: from, To: to, Args: args})
	}
}

// Inspect is ReadHints for a call of the request itself, and adds the hints that ask the chain.
func Inspect(c *protocol.Call) {
	ReadHints(c.Meaning, c.From, c.To, c.Data)
	for _, p := range all {
		if p.Inspect != nil {
			p.Inspect(c)
		}
	}
}

package uniswap

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

var (
	sweepToken    = abi.MustFunction("sweepToken(address token,uint256,address recipient)")
	unwrapAll     = abi.MustFunction("unwrapWETH9(uint256,address recipient)")
	selfMulticall = abi.MustFunction("multicall(bytes[])")
)

// leftovers follows what V3's position manager collects into itself, until a later step of the multicall sweeps it out.
// Meanwhile anyone can take it, also from inside a token's code. The position may be owed nothing in the run and all of
// its worth when the call is mined, so this goes by the words.
type leftovers struct {
	unswept []job.Leftover
	waiting [][]common.Address // the two tokens of each position that is collected into the manager
	called  []common.Address   // the tokens whose code the steps run
	// hasOtherStep is set by a step of which it is not known whose code it runs.
	hasOtherStep bool
}

func followLeftovers(c *protocol.Call) {
	l := protocol.Shared[leftovers](c)
	switch {
	case c.Is(collectPosition):
		l.collect(c, c.ArgsAs(collectPosition).Index(0))
	case c.Is(sweepToken):
		args := c.ArgsAs(sweepToken)
		l.called = append(l.called, args.Field("token").Address())
		l.sweep(c, protocol.AssetOf(args.Field("token")), args.Field("recipient").Address())
	case c.Is(unwrapAll):
		l.sweep(c, c.Network.WrappedCoin(), c.ArgsAs(unwrapAll).Field("recipient").Address())
	case !c.Is(selfMulticall) && !c.Is(decreasePosition) && !c.Is(burnPosition):
		l.hasOtherStep = true
	}
}

func (l *leftovers) collect(c *protocol.Call, fields abi.Value) {
	held := v3PositionAt(c, fields.Field("position"))
	pair := []common.Address{held.token0, held.token1}
	l.called = append(l.called, pair...)
	recipient := fields.Field("recipient").Address()
	if recipient != (common.Address{}) && recipient != c.To {
		return
	}
	if len(l.waiting) == 0 {
		c.AtEnd(func() { l.finish(c.Reader) })
	}
	l.waiting = append(l.waiting, pair)
	for _, token := range pair {
		l.unswept = append(l.unswept, job.Leftover{Contract: c.To, Token: c.Token(token)})
	}
}

func (l *leftovers) sweep(c *protocol.Call, asset verdict.Asset, recipient common.Address) {
	before := len(l.unswept)
	l.unswept = slices.DeleteFunc(l.unswept, func(left job.Leftover) bool { return left.Asset == asset })
	if len(l.unswept) < before {
		c.Credit(c.From, recipient).Unbounded = true
	}
}

// finish runs at the end of a multicall, or of a call that stands alone. What comes after that may fail, or never be sent.
func (l *leftovers) finish(r *protocol.Reader) {
	r.Meaning.Leftovers = append(r.Meaning.Leftovers, l.unswept...)
	for _, pair := range l.waiting {
		// A position's own token could empty its pool anyway. The zero address is of a position that does not exist yet.
		isForeign := func(token common.Address) bool {
			return token == common.Address{} || r.IsUnlisted(verdict.Asset(token)) && !slices.Contains(pair, token)
		}
		if l.hasOtherStep || slices.ContainsFunc(l.called, isForeign) {
			r.Unbounded("a step that may run others' code while a position's proceeds lie in its manager")
			return
		}
	}
}

package decode

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

var (
	sweepToken    = abi.MustFunction("sweepToken(address token,uint256,address recipient)")
	unwrapAll     = abi.MustFunction("unwrapWETH9(uint256,address recipient)")
	selfMulticall = abi.MustFunction("multicall(bytes[])")
)

// leftovers follows what Uniswap V3's position manager collects into itself, until a later step of the multicall sweeps it out.
// Meanwhile anyone can take it, also from inside a token's code. The position may be owed nothing in the run and all of
// its worth when the call is mined, so this goes by the words.
type leftovers struct {
	unswept []job.Leftover
	waiting [][]common.Address // the two tokens of each position that is collected into the manager
	called  []common.Address   // the tokens whose code the steps run
	// hasOtherStep is set by a step of which it is not known whose code it runs.
	hasOtherStep bool
}

func (c *call) followLeftovers() {
	switch {
	case c.hasSelectorOf(collectPosition):
		c.collectLeftovers(c.argumentsOf(collectPosition).Index(0))
	case c.hasSelectorOf(sweepToken):
		args := c.argumentsOf(sweepToken)
		c.leftovers.called = append(c.leftovers.called, args.Field("token").Address())
		c.sweepLeftover(assetOf(args.Field("token")), args.Field("recipient").Address())
	case c.hasSelectorOf(unwrapAll):
		c.sweepLeftover(c.network.WrappedCoin(), c.argumentsOf(unwrapAll).Field("recipient").Address())
	case !slices.ContainsFunc([]*abi.Function{selfMulticall, decreasePosition, burnPosition}, c.hasSelectorOf):
		c.leftovers.hasOtherStep = true
	}
}

func (c *call) collectLeftovers(params abi.Value) {
	token0, token1 := c.positionTokens(params.Field("position"))
	pair := []common.Address{token0, token1}
	c.leftovers.called = append(c.leftovers.called, pair...)
	recipient := params.Field("recipient").Address()
	if recipient != (common.Address{}) && recipient != c.to {
		return
	}
	c.leftovers.waiting = append(c.leftovers.waiting, pair)
	for _, token := range pair {
		c.leftovers.unswept = append(c.leftovers.unswept, job.Leftover{Contract: c.to, Token: c.token(token).Token})
	}
}

func (c *call) sweepLeftover(asset verdict.Asset, recipient common.Address) {
	before := len(c.leftovers.unswept)
	c.leftovers.unswept = slices.DeleteFunc(c.leftovers.unswept, func(left job.Leftover) bool { return left.Asset == asset })
	if len(c.leftovers.unswept) < before {
		c.Credits = append(c.Credits, job.Credit{Payer: c.from, To: recipient, Unbounded: true})
	}
}

// keepLeftovers ends a multicall, or a call that stands alone. What comes after it may fail, or never be sent.
func (r *reader) keepLeftovers() {
	r.Leftovers = append(r.Leftovers, r.leftovers.unswept...)
	for _, pair := range r.leftovers.waiting {
		// A position's own token could empty its pool anyway. The zero address is of a position that does not exist yet.
		isForeign := func(token common.Address) bool {
			return token == common.Address{} || r.isUnlisted(verdict.Asset(token)) && !slices.Contains(pair, token)
		}
		if r.leftovers.hasOtherStep || slices.ContainsFunc(r.leftovers.called, isForeign) {
			r.UnreadOffers = append(r.UnreadOffers, "a step that may run others' code while a position's proceeds lie in its manager")
			return
		}
	}
}

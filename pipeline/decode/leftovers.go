package decode

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/abi"
	"github.com/clearwatch/clearwatch/pipeline"
	"github.com/clearwatch/clearwatch/verdict"
)

var (
	sweepToken = abi.MustFunction("sweepToken(address token,uint256,address recipient)")
	unwrapAll  = abi.MustFunction("unwrapWETH9(uint256,address recipient)")
)

// followLeftovers follows what Uniswap V3's position manager collects into itself, until a later step sweeps it out.
// The position may be owed nothing in the run and all of its worth when the call is mined, so this goes by the words.
func (c *call) followLeftovers() {
	if params := c.argumentsOf(collectPosition).Index(0); params.Valid() {
		recipient := params.Field("recipient").Address()
		if recipient == (common.Address{}) || recipient == c.to {
			token0, token1 := c.positionTokens(params.Field("position"))
			c.unswept = append(c.unswept, pipeline.Leftover{Contract: c.to, Token: c.token(token0).Token}, pipeline.Leftover{Contract: c.to, Token: c.token(token1).Token})
		}
	}
	if args := c.argumentsOf(sweepToken); args.Valid() {
		c.sweepLeftover(verdict.Asset(args.Field("token").Address()), args.Field("recipient").Address())
	}
	if args := c.argumentsOf(unwrapAll); args.Valid() {
		c.sweepLeftover(c.network.WrappedCoin(), args.Field("recipient").Address())
	}
}

func (c *call) sweepLeftover(asset verdict.Asset, recipient common.Address) {
	before := len(c.unswept)
	c.unswept = slices.DeleteFunc(c.unswept, func(left pipeline.Leftover) bool { return left.Contract == c.to && left.Asset == asset })
	if len(c.unswept) < before {
		c.Credits = append(c.Credits, pipeline.Credit{Payer: c.from, To: recipient, Unbounded: true})
	}
}

// keepLeftovers ends a multicall, or a call that stands alone. What comes after it may fail, or never be sent.
func (r *reader) keepLeftovers() {
	r.Leftovers = append(r.Leftovers, r.unswept...)
	r.unswept = nil
}

package decode

import (
	"bytes"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/abi"
	"github.com/clearwatch/clearwatch/chain"
	"github.com/clearwatch/clearwatch/pipeline"
)

// A pool takes its two tokens in the ratio of its price, which anyone can move before the call is mined.
// So a call that adds liquidity can cost all that it offers of either, however little a run takes.

// liquidityCeilings reads what a call of Uniswap V2's router offers. The coin is the call's value.
func (c *call) liquidityCeilings() {
	c.ceiling(c.arg("tokenA").Address(), c.arg("mostA"))
	c.ceiling(c.arg("tokenB").Address(), c.arg("mostB"))
	c.ceiling(c.arg("token").Address(), c.arg("most"))
}

var (
	mintPosition = abi.MustFunction("mint((address token0,address token1,uint24,int24,int24," +
		"uint256 most0,uint256 most1,uint256,uint256,address,uint256))")
	increasePosition = abi.MustFunction("increaseLiquidity((uint256 position,uint256 most0,uint256 most1,uint256,uint256,uint256))")
)

// positionCeilings reads what a call of Uniswap V3's position manager offers. Like a hint, it goes by the selector, and can only add to what is counted.
func (c *call) positionCeilings() {
	for _, function := range []*abi.Function{mintPosition, increasePosition} {
		if !bytes.HasPrefix(c.data, function.Selector[:]) {
			continue
		}
		args, _ := function.Decode(c.data)
		params := args.Index(0)
		token0, token1 := params.Field("token0").Address(), params.Field("token1").Address()
		if position := params.Field("position"); position.Valid() {
			answer := c.ask(c.to, "positions(uint256)", chain.NumberWord(position.Big()))
			token0, token1 = answer.Word(2).Address(), answer.Word(3).Address()
		}
		c.ceiling(token0, params.Field("most0"))
		c.ceiling(token1, params.Field("most1"))
	}
}

func (c *call) ceiling(token common.Address, most abi.Value) {
	if token != (common.Address{}) && most.Valid() {
		c.Ceilings = append(c.Ceilings, pipeline.Ceiling{Payer: c.from, Token: c.token(token).Token, Most: amountOf(most)})
	}
}

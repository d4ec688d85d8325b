package decode

import (
	"bytes"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/clearwatch/clearwatch/abi"
	"github.com/clearwatch/clearwatch/chain"
	"github.com/clearwatch/clearwatch/pipeline"
	"github.com/clearwatch/clearwatch/verdict"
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
	increasePosition  = abi.MustFunction("increaseLiquidity((uint256 position,uint256 most0,uint256 most1,uint256,uint256,uint256))")
	modifyLiquidities = abi.MustFunction("modifyLiquidities(bytes program,uint256)")
)

// positionCeilings reads what a call of one of Uniswap's position managers offers. Like a hint, it goes by the selector, and can only add to what is counted.
func (c *call) positionCeilings() {
	for _, function := range []*abi.Function{mintPosition, increasePosition} {
		params := c.argumentsOf(function).Index(0)
		token0, token1 := params.Field("token0").Address(), params.Field("token1").Address()
		if position := params.Field("position"); position.Valid() {
			token0, token1 = c.positionTokens(c.to, position)
			c.requirePosition(token1)
		}
		c.ceiling(token0, params.Field("most0"))
		c.ceiling(token1, params.Field("most1"))
	}
	if args := c.argumentsOf(modifyLiquidities); args.Valid() {
		c.v4Actions(args.Field("program").Bytes())
	}
}

var repayLoan = abi.MustFunction("repay(address asset,uint256 most,uint256,address borrower)")

// repaymentCeiling reads what a call of Aave offers for another's debt, which the borrower can raise before it is mined.
func (c *call) repaymentCeiling() {
	args := c.argumentsOf(repayLoan)
	borrower := args.Field("borrower").Address()
	if borrower != c.from && !c.policy.Wallets.Has(c.network.ID, borrower) {
		c.ceiling(args.Field("asset").Address(), args.Field("most"))
	}
}

// v4Actions reads what the actions of Uniswap V4's position manager offer, and whom they pay.
func (c *call) v4Actions(encoded []byte) {
	program, _ := v4Program.Decode(encoded)
	actions, inputs := v4PositionActions(), program.Field("inputs")
	codes, first := program.Field("commands").Bytes(), len(c.Ceilings)
	for i, code := range codes {
		action, isKnown := actions[code]
		if !isKnown || i >= inputs.Len() {
			continue
		}
		args, _ := abi.MustTuple(action.inputs).Decode(inputs.Index(i).Bytes())
		if action.intent == "Add liquidity" || action.intent == "Open a position" {
			c.v4Ceilings(args)
		}
		c.forfeit(args)
		theCaller := common.Address{19: 1}
		if to := args.Field("recipient"); to.Valid() && to.Address() != theCaller {
			// What a position pays of each token follows the price.
			c.Credits = append(c.Credits, pipeline.Credit{Payer: c.from, To: to.Address(), Unbounded: action.intent == "Pay out"})
		}
	}
	// What one position gives can pay for another inside the pools, with no transfer.
	const decrease, burn = 0x01, 0x03
	if slices.Contains(codes, decrease) || slices.Contains(codes, burn) {
		for i := first; i < len(c.Ceilings); i++ {
			c.Ceilings[i].Unlogged = true
		}
	}
}

func (c *call) v4Ceilings(args abi.Value) {
	pool := args.Field("pool")
	token0, token1 := pool.Field("currency0").Address(), pool.Field("currency1").Address()
	if position := args.Field("position"); position.Valid() {
		key := c.ask(c.to, "getPoolAndPositionInfo(uint256)", chain.NumberWord(position.Big()))
		token0, token1 = key.Address(), key.Word(1).Address()
		c.requirePosition(token1)
	}
	c.ceiling(token0, firstOf(args, "most0", "bound0"))
	c.ceiling(token1, firstOf(args, "most1", "bound1"))
}

// requirePosition takes a position's second token, which is never the coin. Anyone can be the first to open one that does not exist.
func (c *call) requirePosition(token1 common.Address) {
	if token1 == (common.Address{}) {
		c.UnreadOffers = append(c.UnreadOffers, "a call that adds to a position which does not exist yet")
	}
}

// argumentsOf reads the call as a function, if it has that function's selector.
func (c *call) argumentsOf(function *abi.Function) abi.Value {
	if !bytes.HasPrefix(c.data, function.Selector[:]) {
		return abi.Value{}
	}
	args, _ := function.Decode(c.data)
	return args
}

func (c *call) positionTokens(manager common.Address, position abi.Value) (token0, token1 common.Address) {
	answer := c.ask(manager, "positions(uint256)", chain.NumberWord(position.Big()))
	return answer.Word(2).Address(), answer.Word(3).Address()
}

func (c *call) ceiling(token common.Address, most abi.Value) {
	if token != (common.Address{}) && most.Valid() {
		c.addCeiling(token, amountOf(most))
	}
}

// forfeit reads how much of a position's proceeds an action may leave to the pools, which no transfer would show.
func (c *call) forfeit(args abi.Value) {
	if most := args.Field("mostGivenUp"); most.Valid() {
		c.addCeiling(args.Field("currency").Address(), amountOf(most)).Unlogged = true
	}
}

func (c *call) addCeiling(token common.Address, most verdict.Amount) *pipeline.Ceiling {
	call := pipeline.CallID{From: c.from, To: c.to, DataHash: crypto.Keccak256Hash(c.whole.data)}
	c.Ceilings = append(c.Ceilings, pipeline.Ceiling{Call: call, Token: c.token(token).Token, Most: most})
	return &c.Ceilings[len(c.Ceilings)-1]
}

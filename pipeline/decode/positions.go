package decode

import (
	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/pipeline/job"
)

// The functions of Uniswap's position managers.
var (
	mintPosition = abi.MustFunction("mint((address token0,address token1,uint24,int24,int24," +
		"uint256 most0,uint256 most1,uint256,uint256,address,uint256))")
	increasePosition = abi.MustFunction("increaseLiquidity((uint256 position,uint256 most0,uint256 most1,uint256,uint256,uint256))")
	decreasePosition = abi.MustFunction(
		"decreaseLiquidity((uint256 position,uint128 liquidity,uint256 least0,uint256 least1,uint256 deadline) params)")
	collectPosition   = abi.MustFunction("collect((uint256 position,address recipient,uint128 most0,uint128 most1) params)")
	burnPosition      = abi.MustFunction("burn(uint256 position)")
	permitPosition    = abi.MustFunction("permit(address spender,uint256 position,uint256 deadline,uint8 v,bytes32 r,bytes32 s)")
	modifyLiquidities = abi.MustFunction("modifyLiquidities(bytes program,uint256 deadline)")

	v4Program = abi.MustTuple("bytes commands,bytes[] inputs")
)

// positionEffect is what an action of V4's position manager does to the worth of a position.
type positionEffect int

const (
	settles positionEffect = iota // it only evens out what other actions leave
	adds
	removes
	paysOut // to a recipient, as much as the price then gives
)

// positionAction is an action of V4's position manager.
type positionAction struct {
	name, intent string
	inputs       string
	effect       positionEffect
}

const (
	liquidityChange = "uint256 position,uint256 liquidity,uint128 bound0,uint128 bound1,bytes hookData"
	positionRange   = poolKey + " pool,int24 tickLower,int24 tickUpper,"
	positionOwner   = "uint128 most0,uint128 most1,address recipient,bytes hookData"
	currencyPair    = "address currency0,address currency1"
)

var positionActions = map[byte]positionAction{
	0x00: {"INCREASE_LIQUIDITY", "Add liquidity", liquidityChange, adds},
	0x01: {"DECREASE_LIQUIDITY", "Remove liquidity", liquidityChange, removes},
	0x02: {"MINT_POSITION", "Open a position", positionRange + "uint256 liquidity," + positionOwner, adds},
	0x03: {"BURN_POSITION", "Close a position", "uint256 position,uint128 least0,uint128 least1,bytes hookData", removes},
	0x04: {"INCREASE_LIQUIDITY_FROM_DELTAS", "Add liquidity", "uint256 position,uint128 most0,uint128 most1,bytes hookData", adds},
	0x05: {"MINT_POSITION_FROM_DELTAS", "Open a position", positionRange + positionOwner, adds},
	0x0b: {"SETTLE", "Pay the pools", "address currency,uint256 amount,bool payerIsUser", settles},
	0x0d: {"SETTLE_PAIR", "Pay the pools", currencyPair, settles},
	0x0e: {"TAKE", "Pay out", "address currency,address recipient,uint256 amount", paysOut},
	0x11: {"TAKE_PAIR", "Pay out", currencyPair + ",address recipient", paysOut},
	0x12: {"CLOSE_CURRENCY", "Settle up", "address currency", settles},
	0x13: {"CLEAR_OR_TAKE", "Give up or take a remainder", "address currency,uint256 mostGivenUp", settles},
	0x14: {"SWEEP", "Pay out", "address currency,address recipient", paysOut},
	0x15: {"WRAP", "Wrap", "uint256 amount", settles},
	0x16: {"UNWRAP", "Unwrap", "uint256 amount", settles},
}

// positionCeilings reads what a call of one of Uniswap's position managers offers.
// Like a hint, it goes by the selector, and can only add to what is counted.
func (c *call) positionCeilings() {
	for _, function := range []*abi.Function{mintPosition, increasePosition} {
		params := c.argumentsOf(function).Index(0)
		token0, token1 := params.Field("token0").Address(), params.Field("token1").Address()
		if position := params.Field("position"); position.Valid() {
			token0, token1 = c.positionTokens(position)
			c.requirePosition(token1)
		}
		c.ceiling(token0, params.Field("most0"))
		c.ceiling(token1, params.Field("most1"))
	}
	if args := c.argumentsOf(modifyLiquidities); args.Valid() {
		c.readPositionActions(args.Field("program").Bytes())
	}
}

func (c *call) positionTokens(position abi.Value) (token0, token1 common.Address) {
	answer := c.ask(c.to, "positions(uint256)", chain.NumberWord(position.Big()))
	return answer.Word(2).Address(), answer.Word(3).Address()
}

// readPositionActions reads what the actions of V4's position manager offer, and whom they pay.
func (c *call) readPositionActions(encoded []byte) {
	program, _ := v4Program.Decode(encoded)
	inputs := program.Field("inputs")
	first, removesAny := len(c.Ceilings), false
	for i, code := range program.Field("commands").Bytes() {
		action, isKnown := positionActions[code]
		if !isKnown || i >= inputs.Len() {
			continue
		}
		args, _ := abi.MustTuple(action.inputs).Decode(inputs.Index(i).Bytes())
		removesAny = removesAny || action.effect == removes
		if action.effect == adds {
			c.v4Ceilings(args)
		}
		// What an action leaves to the pools shows in no transfer.
		if most := args.Field("mostGivenUp"); most.Valid() {
			forfeit := c.newCeiling(args.Field("currency").Address(), amountOf(most))
			forfeit.Unlogged = true
			c.Ceilings = append(c.Ceilings, forfeit)
		}
		theCaller := common.Address{19: 1}
		if to := args.Field("recipient"); to.Valid() && to.Address() != theCaller {
			c.Credits = append(c.Credits, job.Credit{Payer: c.from, To: to.Address(), Unbounded: action.effect == paysOut})
		}
	}
	// What one position gives can pay for another inside the pools, with no transfer.
	if removesAny {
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

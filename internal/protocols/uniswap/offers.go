package uniswap

import (
	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
	"github.com/clearwatch/clearwatch/verdict"
)

// The functions of the position managers.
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

	v4Program = abi.MustTuple(program)
)

// positionEffect is what an action of V4's position manager does to the worth of a position.
type positionEffect int

const (
	// settles only evens out what other actions leave.
	settles positionEffect = iota
	adds
	removes
	// paysOut gives a recipient as much as the price then allows.
	paysOut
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

// positionCommands returns the actions of V4's position manager, each with the same reader.
func positionCommands(read func(*route, *protocol.Call)) commands {
	table := commands{}
	for code, action := range positionActions {
		table[code] = command{action.name, action.intent, action.inputs, read}
	}
	return table
}

// inspectPosition reads what a call of a position manager offers. A pool takes its two tokens in the ratio
// of its price, which anyone can move before the call is mined, so it can cost all that is offered of either.
func inspectPosition(c *protocol.Call) {
	for _, function := range []*abi.Function{mintPosition, increasePosition} {
		fields := c.ArgsAs(function).Index(0)
		token0 := fields.Field("token0").Address()
		token1 := fields.Field("token1").Address()
		if position := fields.Field("position"); position.Valid() {
			held := v3PositionAt(c, position)
			token0 = held.token0
			token1 = held.token1
			requirePosition(c, token1)
		}
		c.OfferIfNamed(token0, fields.Field("most0"))
		c.OfferIfNamed(token1, fields.Field("most1"))
	}
	if args := c.ArgsAs(modifyLiquidities); args.Valid() {
		inspectV4Actions(c, args.Field("program").Bytes())
	}
}

// inspectV4Actions reads what the actions of V4's position manager offer, and whom they pay.
func inspectV4Actions(c *protocol.Call, encoded []byte) {
	actions := c.Terms(v4Program.Decode(encoded))
	inputs := actions.Field("inputs")
	firstCeiling := len(c.Meaning.Ceilings)
	changes := 0
	var coinOffers []verdict.Amount
	namesPosition := false
	for i, code := range actions.Field("commands").Bytes() {
		action, isKnown := positionActions[code]
		if !isKnown || i >= inputs.Len() {
			continue
		}
		args := c.Terms(abi.MustTuple(action.inputs).Decode(inputs.Index(i).Bytes()))
		inspectV4Action(c, action.effect, args)
		if action.effect == adds || action.effect == removes {
			changes++
			namesPosition = namesPosition || args.Field("position").Valid()
		}
		if action.effect == adds && v4PositionOf(c, args).token0 == (common.Address{}) {
			coinOffers = append(coinOffers, protocol.AmountOf(protocol.FirstOf(args, "most0", "bound0")))
		}
	}
	// What one position gives, if only its fees, can pay for another inside the pools, with no transfer and no coin sent.
	if !namesPosition || changes < 2 {
		return
	}
	for _, most := range coinOffers {
		c.Offer(common.Address{}, most)
	}
	for i := firstCeiling; i < len(c.Meaning.Ceilings); i++ {
		c.Meaning.Ceilings[i].Unlogged = true
	}
}

func inspectV4Action(c *protocol.Call, effect positionEffect, args abi.Value) {
	if effect == adds {
		held := v4PositionOf(c, args)
		if args.Field("position").Valid() {
			requirePosition(c, held.token1)
		}
		c.OfferIfNamed(held.token0, protocol.FirstOf(args, "most0", "bound0"))
		c.OfferIfNamed(held.token1, protocol.FirstOf(args, "most1", "bound1"))
	}
	// What an action leaves to the pools shows in no transfer.
	if most := args.Field("mostGivenUp"); most.Valid() {
		c.Offer(args.Field("currency").Address(), protocol.AmountOf(most)).Unlogged = true
	}
	if to := args.Field("recipient"); to.Valid() && to.Address() != theCaller {
		c.Credit(c.From, to.Address()).Unbounded = effect == paysOut
	}
}

// requirePosition takes a position's second token, which is never the coin. Anyone can be the first to open one that does not exist.
func requirePosition(c *protocol.Call, token1 common.Address) {
	if token1 == (common.Address{}) {
		c.Unbounded("a call that adds to a position which does not exist yet")
	}
}

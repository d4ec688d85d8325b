package decode

import (
	"math/big"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/abi"
	"github.com/clearwatch/clearwatch/chain"
	"github.com/clearwatch/clearwatch/pipeline"
	"github.com/clearwatch/clearwatch/verdict"
)

// v4SwapActions returns the actions that one version of the router takes in a V4 swap.
func v4SwapActions(role chain.Role) commands {
	const (
		in, out = "uint128 amountIn,uint128 amountOutMinimum", "uint128 amountOut,uint128 amountInMaximum"
		payment = "address token,address recipient,uint256 amount"
	)
	single, last := "("+poolKey+" pool,bool zeroForOne,", ",bytes hookData) swap"
	path := "(address currency,(address currency,uint24 fee,int24 tickSpacing,address hooks,bytes hookData)[] path,"
	if role == chain.UniversalRouter21 {
		last, path = ",uint256 minHopPriceX36"+last, path+"uint256[] minHopPriceX36,"
	}
	return commands{
		0x06: {"SWAP_EXACT_IN_SINGLE", "Swap", single + in + last, v4Swap},
		0x07: {"SWAP_EXACT_IN", "Swap", path + in + ") swap", v4Swap},
		0x08: {"SWAP_EXACT_OUT_SINGLE", "Swap", single + out + last, v4Swap},
		0x09: {"SWAP_EXACT_OUT", "Swap", path + out + ") swap", v4Swap},
		0x0b: {"SETTLE", "Pay the pools", "address token,uint256 amount,bool payerIsUser", v4Settle},
		0x0c: {"SETTLE_ALL", "Pay the pools", "address token,uint256 most", v4Settle},
		0x0e: {"TAKE", "Pay out", payment, v4Take},
		0x0f: {"TAKE_ALL", "Pay out", "address token,uint256 least", v4Take},
		0x10: {"TAKE_PORTION", "Pay a share", payment, portionCommand(10_000)},
	}
}

var largestDebt = verdict.NewAmount(new(big.Int).Lsh(common.Big1, 127))

// v4Swap leaves a credit with the pools, which is as good as held by the router, and a debt.
func v4Swap(c *call, t *route) {
	fields := c.arg("swap")
	l := leg{
		exactOut: fields.Field("amountOut").Valid(), to: t.exchange.Via,
		amountIn:  amountOf(firstOf(fields, "amountIn", "amountInMaximum")),
		amountOut: amountOf(firstOf(fields, "amountOut", "amountOutMinimum")),
	}
	pools := listOf(firstOf(fields, "pool", "path"))
	switch given := assetOf(fields.Field("currency")); {
	case len(pools) == 0:
		c.undecoded(errPath.Error())
		return
	case fields.Field("pool").Valid():
		if l.in, l.out = assetOf(pools[0].Field("currency0")), assetOf(pools[0].Field("currency1")); !fields.Field("zeroForOne").Bool() {
			l.in, l.out = l.out, l.in
		}
	case l.exactOut:
		l.in, l.out = assetOf(pools[0].Field("currency")), given
	default:
		l.in, l.out = given, assetOf(pools[len(pools)-1].Field("currency"))
	}
	t.owed[l.in] = t.owed[l.in].Plus(l.amountIn)
	if l.exactOut {
		// A pool that gives less than the next one takes leaves a debt that no signed amount bounds.
		// A hook can do the same in the currency that is bought.
		t.owed[l.out] = largestDebt
		for _, later := range pools[1:] {
			t.owed[assetOf(later.Field("currency"))] = largestDebt
		}
	}
	t.swap(c, l)
	for _, pool := range pools {
		if hooks := pool.Field("hooks").Address(); hooks != (common.Address{}) {
			c.field("Hooks", c.name(hooks))
		}
	}
}

func v4Settle(c *call, t *route) {
	asset, amount := assetOf(c.arg("token")), amountOf(c.arg("amount"))
	owed := t.owed[asset]
	switch {
	case c.arg("most").Valid():
		amount = owed.Min(amountOf(c.arg("most")))
		delete(t.owed, asset)
	case amount.Sign() == 0: // the whole debt
		amount = owed
		delete(t.owed, asset)
	case !isAll(amount):
		t.owed[asset] = owed.Minus(amount.Min(owed))
	}
	payer, words := t.exchange.Via, "at most "+t.describe(asset).Quantity(amount)
	// The coin always comes from the router, which got it as the call's value.
	if fromPayer := c.arg("most").Valid() || c.arg("payerIsUser").Bool(); fromPayer && asset != t.coin {
		payer = t.exchange.Payer
		t.give(asset, amount)
	} else if delete(t.held, asset); isAll(amount) {
		words = "all its " + t.describe(asset).Name()
	}
	c.field("Payer", c.name(payer))
	c.field("Amount", words)
}

func v4Take(c *call, t *route) {
	asset, amount := assetOf(c.arg("token")), amountOf(c.arg("amount"))
	switch {
	case c.arg("least").Valid():
		c.field("At least", t.describe(asset).Quantity(amountOf(c.arg("least"))))
		t.payOut(c, asset, asset, amountOf(c.arg("least")), t.exchange.Payer)
	case amount.Sign() == 0: // the whole credit
		t.payOut(c, asset, asset, amount, c.recipientIn(t))
	default:
		// What is taken beyond the credit is a debt, which a later step settles. No credit is sure enough to set against it.
		t.owed[asset] = t.owed[asset].Plus(amount)
		t.payAmount(c, asset, amount, c.recipientIn(t))
	}
}

// positionFunctions are all that the router lets through to the position managers.
var positionFunctions = []*abi.Function{
	abi.MustFunction("permit(address spender,uint256 position,uint256 deadline,uint8 v,bytes32 r,bytes32 s)"),
	abi.MustFunction("decreaseLiquidity((uint256 position,uint128 liquidity,uint256 least0,uint256 least1,uint256 deadline) params)"),
	abi.MustFunction("collect((uint256 position,address recipient,uint128 most0,uint128 most1) params)"),
	abi.MustFunction("burn(uint256 position)"),
	abi.MustFunction("modifyLiquidities(bytes program,uint256 deadline)"),
}

var v4Program = abi.MustTuple("bytes commands,bytes[] inputs")

// positionCommand reads a call that the router passes to a position manager.
func positionCommand(c *call, t *route) {
	c.reading.Stated = false // a position's worth is not in the call
	clear(t.held)            // what was swapped for it goes into it
	for _, function := range positionFunctions {
		if len(c.data) < 4 || function.Selector != [4]byte(c.data) {
			continue
		}
		if !c.decoded(function.Decode(c.data)) {
			return
		}
		if program := c.arg("program"); !program.Valid() {
			c.field("Function", function.Name)
			showCommand(c, t)
			// The V3 manager takes addresses as they are, and zero for itself.
			to := firstOf(c.arg("params"), "recipient")
			if to.Valid() && to.Address() == t.exchange.Via {
				manager := c.ask(t.exchange.Via, "V3_POSITION_MANAGER()").Address()
				token0, token1 := c.positionTokens(manager, c.arg("params").Field("position"))
				t.collects, t.collected = true, append(t.collected, verdict.Asset(token0), verdict.Asset(token1))
			} else if to.Valid() {
				c.Credits = append(c.Credits, pipeline.Credit{Payer: t.exchange.Payer, To: to.Address(), Unbounded: true})
			}
			if spender := c.arg("spender"); spender.Valid() && spender.Address() != t.exchange.Via {
				c.undecoded("a permit for another spender than the router")
			}
		} else if c.decoded(v4Program.Decode(program.Bytes())) {
			c.steps(t, c.args, v4PositionActions(), 0xff)
		}
		return
	}
	c.undecoded("the function that it calls")
}

func v4PositionActions() commands {
	const (
		change = "uint256 position,uint256 liquidity,uint128 bound0,uint128 bound1,bytes hookData"
		mint   = poolKey + " pool,int24 tickLower,int24 tickUpper,"
		owner  = "uint128 most0,uint128 most1,address recipient,bytes hookData"
		pair   = "address currency0,address currency1"
	)
	table := commands{}
	for code, action := range map[byte][3]string{
		0x00: {"INCREASE_LIQUIDITY", "Add liquidity", change},
		0x01: {"DECREASE_LIQUIDITY", "Remove liquidity", change},
		0x02: {"MINT_POSITION", "Open a position", mint + "uint256 liquidity," + owner},
		0x03: {"BURN_POSITION", "Close a position", "uint256 position,uint128 least0,uint128 least1,bytes hookData"},
		0x04: {"INCREASE_LIQUIDITY_FROM_DELTAS", "Add liquidity", "uint256 position,uint128 most0,uint128 most1,bytes hookData"},
		0x05: {"MINT_POSITION_FROM_DELTAS", "Open a position", mint + owner},
		0x0b: {"SETTLE", "Pay the pools", "address currency,uint256 amount,bool payerIsUser"},
		0x0d: {"SETTLE_PAIR", "Pay the pools", pair},
		0x0e: {"TAKE", "Pay out", "address currency,address recipient,uint256 amount"},
		0x11: {"TAKE_PAIR", "Pay out", pair + ",address recipient"},
		0x12: {"CLOSE_CURRENCY", "Settle up", "address currency"},
		0x13: {"CLEAR_OR_TAKE", "Give up or take a remainder", "address currency,uint256 mostGivenUp"},
		0x14: {"SWEEP", "Pay out", "address currency,address recipient"},
		0x15: {"WRAP", "Wrap", "uint256 amount"},
		0x16: {"UNWRAP", "Unwrap", "uint256 amount"},
	} {
		table[code] = command{action[0], action[1], action[2], positionAction}
	}
	return table
}

// positionAction takes the recipient as given: to the manager, "the caller" is the router.
func positionAction(c *call, t *route) {
	showCommand(c, t)
	c.forfeit(c.args)
	if c.reading.Stated = false; c.arg("recipient").Valid() {
		c.credit(t.exchange.Payer, c.arg("recipient").Address())
	}
}

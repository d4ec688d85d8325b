package uniswap

import (
	"math/big"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
	"github.com/clearwatch/clearwatch/verdict"
)

// largestDebt is the most that can be owed to V4's pools.
var largestDebt = verdict.NewAmount(new(big.Int).Lsh(common.Big1, 127))

func (r *route) readV4Actions(c *protocol.Call) { r.readProgram(c, v4SwapActions(r.role), wholeByte) }

// v4SwapActions returns the actions that one version of the router takes in a V4 swap.
func v4SwapActions(role chain.Role) commands {
	const (
		amountsIn  = "uint128 amountIn,uint128 amountOutMinimum"
		amountsOut = "uint128 amountOut,uint128 amountInMaximum"
		single     = "(" + poolKey + " pool,bool zeroForOne,"
	)
	singleEnd := ",bytes hookData) swap"
	path := "(address currency,(address currency,uint24 fee,int24 tickSpacing,address hooks,bytes hookData)[] path,"
	if role == UniversalRouter21 {
		singleEnd = ",uint256 minHopPriceX36" + singleEnd
		path += "uint256[] minHopPriceX36,"
	}
	return commands{
		0x06: {"SWAP_EXACT_IN_SINGLE", "Swap", single + amountsIn + singleEnd, (*route).readV4Swap},
		0x07: {"SWAP_EXACT_IN", "Swap", path + amountsIn + ") swap", (*route).readV4Swap},
		0x08: {"SWAP_EXACT_OUT_SINGLE", "Swap", single + amountsOut + singleEnd, (*route).readV4Swap},
		0x09: {"SWAP_EXACT_OUT", "Swap", path + amountsOut + ") swap", (*route).readV4Swap},
		0x0b: {"SETTLE", "Pay the pools", "address token,uint256 amount,bool payerIsUser", (*route).readV4Settle},
		0x0c: {"SETTLE_ALL", "Pay the pools", "address token,uint256 most", (*route).readV4Settle},
		0x0e: {"TAKE", "Pay out", payment, (*route).readV4Take},
		0x0f: {"TAKE_ALL", "Pay out", "address token,uint256 least", (*route).readV4Take},
		0x10: {"TAKE_PORTION", "Pay a share", payment, (*route).readV4TakePortion},
	}
}

// readV4Swap leaves a debt to the pools, and a credit with them that is as good as held by the router.
func (r *route) readV4Swap(c *protocol.Call) {
	fields := c.Arg("swap")
	pools := protocol.ListOf(protocol.FirstOf(fields, "pool", "path"))
	if len(pools) == 0 {
		c.Abandon(errPath.Error())
		return
	}
	swap := amountsOf(fields)
	swap.to = r.exchange.Via
	swap.in, swap.out = v4Ends(fields, pools)
	r.noteCredit(swap.out)
	r.owed[swap.in] = r.owed[swap.in].Plus(swap.amountIn)
	if swap.exactOut {
		// The router checks only what it costs, and a pool that runs dry gives less.
		swap.mayPayLess = true
		// A pool that gives less than the next one takes leaves a debt that no signed amount bounds.
		// A hook can do the same in the currency that is bought.
		r.owed[swap.out] = largestDebt
		for _, later := range pools[1:] {
			r.owed[protocol.AssetOf(later.Field("currency"))] = largestDebt
		}
	}
	r.swap(c, swap)
	for _, pool := range pools {
		if hooks := pool.Field("hooks").Address(); hooks != (common.Address{}) {
			c.Show("Hooks", c.Name(hooks))
		}
	}
}

// v4Ends returns what a swap gives and gets. A path leaves out the currency whose amount is exact.
func v4Ends(fields abi.Value, pools []abi.Value) (in, out verdict.Asset) {
	exact := protocol.AssetOf(fields.Field("currency"))
	currency0 := protocol.AssetOf(pools[0].Field("currency0"))
	currency1 := protocol.AssetOf(pools[0].Field("currency1"))
	switch {
	case fields.Field("zeroForOne").Bool():
		return currency0, currency1
	case fields.Field("pool").Valid():
		return currency1, currency0
	case fields.Field("amountOut").Valid():
		return protocol.AssetOf(pools[0].Field("currency")), exact
	default:
		return exact, protocol.AssetOf(pools[len(pools)-1].Field("currency"))
	}
}

func (r *route) readV4Settle(c *protocol.Call) {
	asset := protocol.AssetOf(c.Arg("token"))
	amount := c.Amount("amount")
	owed := r.owed[asset]
	settlesAll := c.Arg("most").Valid()
	switch {
	case settlesAll:
		amount = owed.Min(c.Amount("most"))
		delete(r.owed, asset)
	case amount.Sign() == 0:
		// Zero stands for the whole debt.
		amount = owed
		delete(r.owed, asset)
	case !isAll(amount):
		r.owed[asset] = owed.Minus(amount.Min(owed))
	}

	payer := r.exchange.Via
	words := "at most " + r.describe(asset).Quantity(amount)
	// The coin always comes from the router, which got it as the call's value.
	if (settlesAll || c.Arg("payerIsUser").Bool()) && asset != verdict.Native {
		payer = r.exchange.Payer
		r.give(asset, amount)
	} else {
		delete(r.held, asset)
		if isAll(amount) {
			words = "all its " + r.describe(asset).Name()
		}
	}
	c.Show("Payer", c.Name(payer))
	c.Show("Amount", words)
}

func (r *route) readV4TakePortion(c *protocol.Call) {
	r.noteTake(protocol.AssetOf(c.Arg("token")), false)
	portionOf(10_000)(r, c)
}

func (r *route) readV4Take(c *protocol.Call) {
	asset := protocol.AssetOf(c.Arg("token"))
	amount := c.Amount("amount")
	r.noteTake(asset, amount.Sign() == 0)
	switch {
	case c.Arg("least").Valid():
		c.Show("At least", r.describe(asset).Quantity(c.Amount("least")))
		r.payOut(c, asset, asset, c.Amount("least"), r.caller)
	case amount.Sign() == 0:
		// Zero stands for the whole credit.
		r.payOut(c, asset, asset, amount, r.recipientOf(c))
	default:
		// What is taken beyond the credit is a debt, which a later step settles. No credit is sure enough to set against it.
		r.owed[asset] = r.owed[asset].Plus(amount)
		r.payAmount(c, asset, amount, r.recipientOf(c))
	}
}

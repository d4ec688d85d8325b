package decode

import (
	"math/big"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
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

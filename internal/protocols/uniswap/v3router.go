package uniswap

import (
	"slices"

	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
	"github.com/clearwatch/clearwatch/internal/protocols/tokens"
	"github.com/clearwatch/clearwatch/metadata"
	"github.com/clearwatch/clearwatch/verdict"
)

// openRoute holds the route that the steps of a V3 router's multicall add to.
type openRoute struct{ *route }

func readV3Router(c *protocol.Call, function string) {
	readV3Route(c, function, newRoute(c, roleOf(c)))
}

// RefundingV3Router describes a copy of V3's first router that gives back unused coin after every swap.
// Its own descriptor has the functions that differ, with their arguments named as V3's are.
func RefundingV3Router(own *metadata.Descriptor) []protocol.Interface {
	read := func(c *protocol.Call, function string) {
		fresh := newRoute(c, V3Router)
		fresh.refundsEachSwap = true
		readV3Route(c, function, fresh)
	}
	return []protocol.Interface{{Descriptor: own, Read: read}, {Descriptor: v3Router, Read: read}, {Descriptor: payments, Read: read}}
}

// readV3Route adds a step to the route of its multicall. A call that stands alone starts and finishes the fresh route.
func readV3Route(c *protocol.Call, function string, fresh *route) {
	open := protocol.Shared[openRoute](c)
	if open.route != nil {
		open.readV3Step(c, function)
		return
	}
	open.route = fresh
	open.readV3Step(c, function)
	open.finish(c)
	open.route = nil
}

func (r *route) readV3Step(c *protocol.Call, function string) {
	asset := protocol.AssetOf(c.Arg("token"))
	r.runsOthersCode = r.runsOthersCode || c.IsUnlisted(asset)
	switch function {
	case "multicall":
		c.Wrap(c.ReadAll(c.Steps(c.Arg("data"))...))
	case "unwrapWETH9", "unwrapWETH9WithFee":
		r.coinSwapped = r.given(verdict.Native)
		r.readV3Sweep(c, r.wrapped, verdict.Native)
	case "sweepToken", "sweepTokenWithFee":
		r.readV3Sweep(c, asset, asset)
	case "refundETH":
		r.coinSwapped = r.given(verdict.Native)
	case "wrapETH":
		r.coinSwapped = r.coinSwapped.Plus(c.Amount("amount"))
	case "pull":
		r.give(asset, c.Amount("amount"))
	case "selfPermit", "selfPermitIfNecessary":
		tokens.ReadPermit(c, c.From, c.To, asset.Address())
	case "selfPermitAllowed", "selfPermitAllowedIfNecessary":
		c.Grant(verdict.Allowance, c.From, c.To, r.describe(asset), protocol.Highest).Signed = true
	default:
		r.readV3Swap(c)
	}
}

func (r *route) readV3Sweep(c *protocol.Call, from, as verdict.Asset) {
	to := r.exchange.Payer
	if recipient := c.Arg("recipient"); recipient.Valid() {
		to = recipient.Address()
	}
	least := c.Amount("least")
	if c.Arg("feeBips").Valid() {
		share := shareIn(c.Amount("feeBips"), verdict.AmountOf(10_000))
		feeRecipient := c.Arg("feeRecipient").Address()
		r.payShare(c, from, share, feeRecipient)
		// A fee in the coin runs its recipient's code.
		r.runsOthersCode = r.runsOthersCode || as == verdict.Native && feeRecipient != r.exchange.Payer
		least = least.Share(whole-share, whole)
	}
	r.payOut(c, from, as, least, to)
}

func (r *route) readV3Swap(c *protocol.Call) {
	fields := c.Args
	if c.Arg("swap").Valid() {
		fields = c.Arg("swap")
	}
	swap, err := r.legOf(fields)
	if err != nil {
		c.Abandon(err.Error())
		return
	}
	paysInCoin := r.useCoin(c, swap)
	// The newer router takes an amount of 0 to mean all that it holds.
	paysFromRouter := swap.amountIn.Sign() == 0 && !swap.exactOut && r.role == V3Router02
	swap.fromPayer = !paysInCoin && !paysFromRouter
	r.swap(c, swap)
	if r.refundsEachSwap {
		r.coinSwapped = r.given(verdict.Native)
	}
}

// useCoin reports whether a swap is paid with the call's value. These routers pay with the coin
// that they were sent if it is enough, and otherwise take the payer's wrapped coin.
func (r *route) useCoin(c *protocol.Call, swap leg) bool {
	coin := r.given(verdict.Native)
	paysInCoin := swap.in == r.wrapped && coin.Cmp(r.coinSwapped.Plus(swap.amountIn)) >= 0
	if paysInCoin {
		r.coinSwapped = r.coinSwapped.Plus(swap.amountIn)
	}
	// A token that runs during the route can have the coin refunded to itself. The router then takes the wrapped coin as well.
	hasUnlisted := c.IsUnlisted(swap.in) || c.IsUnlisted(swap.out) || slices.ContainsFunc(swap.hops(), c.IsUnlisted)
	r.runsOthersCode = r.runsOthersCode || hasUnlisted
	if paysInCoin && r.runsOthersCode {
		c.Offer(r.wrapped.Address(), swap.amountIn)
	}
	// The router also prefers the coin where it pays out of its own balance, and that can use up all of it.
	if swap.in == r.wrapped && swap.amountIn.Sign() == 0 || slices.Contains(swap.hops(), r.wrapped) {
		r.coinSwapped = coin
	}
	return paysInCoin
}

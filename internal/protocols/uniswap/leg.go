package uniswap

import (
	"errors"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

var errPath = errors.New("its path does not lead from one token to another")

// A V3 path is a token, and then for each hop a fee and the next token.
const tokenSize, hopSize = common.AddressLength, 3 + common.AddressLength

// leg is one swap. One of its amounts is exact, and the other is a bound.
type leg struct {
	in, out             verdict.Asset
	amountIn, amountOut verdict.Amount
	exactOut            bool
	fromPayer           bool
	to                  common.Address
	// path has the tokens of a V2 or V3 path, in the order in which they are swapped.
	path []verdict.Asset
	// mayPayLess is set if the router can go through with it though the pools pay less than amountOut.
	mayPayLess bool
	// endsAtPair is set if the last pool is a V2 pair, which refuses a swap that pays nothing.
	endsAtPair bool
}

// amountsOf reads the amounts of a swap, by the names that we give them.
func amountsOf(fields abi.Value) leg {
	return leg{
		exactOut:  fields.Field("amountOut").Valid(),
		amountIn:  protocol.AmountOf(protocol.FirstOf(fields, "amountIn", "amountInMaximum")),
		amountOut: protocol.AmountOf(protocol.FirstOf(fields, "amountOut", "amountOutMinimum")),
	}
}

// legOf reads the fields of a V2 or V3 swap.
func (r *route) legOf(fields abi.Value) (leg, error) {
	if path := fields.Field("path"); path.Valid() {
		swap, err := r.legAlong(fields, tokensOf(path, amountsOf(fields).exactOut))
		// These routers work out the input for an exact output from V2's reserves, and never check what is paid.
		// That comes out right for one pair, but not where a pair comes twice, or a token on the way rounds what it sends.
		isEstimate := swap.exactOut && len(swap.hops()) > 0
		swap.endsAtPair = path.Kind() == abi.Array
		swap.mayPayLess = swap.endsAtPair && (isEstimate || r.canMisleadV2(swap))
		return swap, err
	}
	ends := []verdict.Asset{protocol.AssetOf(fields.Field("tokenIn")), protocol.AssetOf(fields.Field("tokenOut"))}
	swap, err := r.legAlong(fields, ends)
	swap.path = nil
	// A swap stops at its price limit, and the router then does not check what an exact output has paid.
	swap.mayPayLess = swap.exactOut && fields.Field("priceLimit").Bool()
	return swap, err
}

// canMisleadV2 reports whether a V2 swap that goes by balances runs a token that could be anyone's. Such a token can
// starve the next pool, and raise the recipient's balance with what is the recipient's anyway, such as a bridge's payout.
func (r *route) canMisleadV2(swap leg) bool {
	return slices.ContainsFunc(swap.path, r.IsUnlisted)
}

// legAlong reads the amounts and the recipient of a swap whose tokens are known.
func (r *route) legAlong(fields abi.Value, path []verdict.Asset) (leg, error) {
	swap := amountsOf(fields)
	swap.to = r.recipient(fields.Field("recipient").Address())
	swap.fromPayer = true
	swap.path = path
	if len(swap.path) < 2 {
		return swap, errPath
	}
	swap.in = swap.path[0]
	swap.out = swap.path[len(swap.path)-1]
	return swap, nil
}

// tokensOf returns nothing for a V3 path that is cut short.
func tokensOf(path abi.Value, exactOut bool) []verdict.Asset {
	var assets []verdict.Asset
	if path.Kind() == abi.Array {
		for _, token := range path.Items() {
			assets = append(assets, protocol.AssetOf(token))
		}
		return assets
	}
	if len(path.Bytes())%hopSize != tokenSize {
		return nil
	}
	for hop := range slices.Chunk(path.Bytes(), hopSize) {
		assets = append(assets, verdict.Asset(hop))
	}
	// V3 works the path of an exact output backwards.
	if exactOut {
		slices.Reverse(assets)
	}
	return assets
}

// hops returns the assets between the ends of the path.
func (l leg) hops() []verdict.Asset {
	if len(l.path) < 2 {
		return nil
	}
	return l.path[1 : len(l.path)-1]
}

func (r *route) swap(c *protocol.Call, swap leg) {
	r.exchange.Sort = job.Swap
	r.exchange.ExactOut = r.exchange.ExactOut || swap.exactOut
	// A payer who pays as much as the router holds has set no bound, as anyone can send the router more.
	if swap.fromPayer && (swap.amountIn.Sign() > 0 || swap.exactOut) {
		r.give(swap.in, swap.amountIn)
	}
	if !swap.fromPayer || isAll(swap.amountIn) {
		delete(r.held, swap.in)
	}
	r.noteSwap(swap)
	r.deliver(swap.out, swap.amountOut, swap.to, true)
	r.showLeg(c, swap)
}

func (r *route) showLeg(c *protocol.Call, swap leg) {
	pays := r.describe(swap.in).Quantity(swap.amountIn)
	gets := r.describe(swap.out).Quantity(swap.amountOut)
	if swap.exactOut {
		pays = "at most " + pays
	} else {
		gets = "at least " + gets
		if isAll(swap.amountIn) || swap.amountIn.Sign() == 0 {
			pays = "the " + r.describe(swap.in).Name() + " of the steps before"
		}
	}
	c.Show("Pay", pays)
	c.Show("Receive", gets)
	c.Show("Recipient", c.Name(swap.to))
	c.Say("Swap %s for %s", pays, gets)
	if len(swap.path) == 0 {
		return
	}
	const mostShown = 16
	var names []string
	for _, asset := range swap.path[:min(len(swap.path), mostShown)] {
		names = append(names, c.Name(asset.Address()))
	}
	c.Hide("Path")
	c.Show("Path", strings.Join(names, " to "))
}

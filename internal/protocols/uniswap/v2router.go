package uniswap

import (
	"strings"

	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
	"github.com/clearwatch/clearwatch/verdict"
)

func readV2Router(c *protocol.Call, function string) {
	ReadV2Router(c, function, tokensOf(c.Arg("path"), false))
}

// ReadV2Router reads a call of any router whose functions and arguments are named as those of V2's are.
// The path has the tokens of a swap, in the order in which they are swapped.
func ReadV2Router(c *protocol.Call, function string, path []verdict.Asset) {
	if !strings.HasPrefix(function, "swap") {
		readV2Liquidity(c, function)
		return
	}
	r := newRoute(c, V2Router)
	swap, err := r.legAlong(c.Args, path)
	if err != nil {
		c.Abandon(err.Error())
		return
	}
	if strings.Contains(function, "ETHFor") {
		swap.in = verdict.Native
		swap.amountIn = c.Value
		swap.fromPayer = false
	} else if strings.Contains(function, "ETH") {
		swap.out = verdict.Native
	}
	swap.endsAtPair = true
	swap.mayPayLess = strings.Contains(function, "FeeOnTransfer") && r.canMisleadV2(swap)
	r.swap(c, swap)
	r.finish(c)
}

// readV2Liquidity leaves the call open, since the pool's own token is not in it.
//
// A pool takes and gives its two tokens in the ratio of its price, which anyone can move before the call is mined.
// So adding liquidity can cost all that is offered of either, and a withdrawal has no bound on either.
func readV2Liquidity(c *protocol.Call, function string) {
	c.Reading.Stated = false
	c.IsValueRead = true
	isWithdrawal := strings.HasPrefix(function, "remove")
	c.Credit(c.From, c.Arg("recipient").Address()).Unbounded = isWithdrawal
	if isWithdrawal {
		c.Reading.PoolTokens = poolTokensOf(c)
	}
	c.OfferIfNamed(c.Arg("tokenA").Address(), c.Arg("mostA"))
	c.OfferIfNamed(c.Arg("tokenB").Address(), c.Arg("mostB"))
	c.OfferIfNamed(c.Arg("token").Address(), c.Arg("most"))
}

// poolTokensOf returns the tokens of the pool that a call is for. A call that names only one pairs it with the wrapped coin.
func poolTokensOf(c *protocol.Call) []verdict.Asset {
	if c.Arg("token").Valid() {
		return []verdict.Asset{verdict.Asset(c.Arg("token").Address()), c.Network.WrappedCoin()}
	}
	return []verdict.Asset{verdict.Asset(c.Arg("tokenA").Address()), verdict.Asset(c.Arg("tokenB").Address())}
}

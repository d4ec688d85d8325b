package decode

import (
	"errors"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

var errPath = errors.New("its path does not lead from one token to another")

// A V3 path is a token, and then for each hop a fee and the next token.
const tokenSize, hopSize = common.AddressLength, 3 + common.AddressLength

func assetOf(v abi.Value) verdict.Asset { return verdict.Asset(v.Address()) }

// legOf reads the fields of a V2 or V3 swap, by the names that we give them.
func (t *route) legOf(fields abi.Value) (leg, error) {
	l := leg{
		in: assetOf(fields.Field("tokenIn")), out: assetOf(fields.Field("tokenOut")), exactOut: fields.Field("amountOut").Valid(),
		amountIn:  amountOf(firstOf(fields, "amountIn", "amountInMaximum")),
		amountOut: amountOf(firstOf(fields, "amountOut", "amountOutMinimum")),
		to:        t.recipient(fields.Field("recipient").Address()), fromPayer: true,
	}
	switch path := fields.Field("path"); path.Kind() {
	case abi.Array:
		if path.Len() < 2 {
			return l, errPath
		}
		l.in, l.out = assetOf(path.Index(0)), assetOf(path.Index(path.Len()-1))
	case abi.Bytes:
		packed := path.Bytes()
		if len(packed) < tokenSize+hopSize || (len(packed)-tokenSize)%hopSize != 0 {
			return l, errPath
		}
		if l.in, l.out = verdict.Asset(packed), verdict.Asset(packed[len(packed)-tokenSize:]); l.exactOut {
			l.in, l.out = l.out, l.in // V3 works such a path backwards
		}
	}
	return l, nil
}

// showPath lists the tokens of a path that legOf has accepted, in the order in which they are swapped.
func (c *call) showPath(path abi.Value, exactOut bool) {
	const mostShown = 16
	var names []string
	for _, token := range path.Items() {
		names = append(names, c.name(token.Address()))
	}
	if path.Kind() == abi.Bytes {
		for hop := range slices.Chunk(path.Bytes(), hopSize) {
			names = append(names, c.name(common.Address(hop)))
		}
		if exactOut {
			slices.Reverse(names)
		}
	}
	c.Fields = slices.DeleteFunc(c.Fields, func(f verdict.Field) bool { return f.Label == "Path" })
	c.field("Path", strings.Join(names[:min(len(names), mostShown)], " to "))
}

func (c *call) v2RouterCall(function string) {
	if !strings.HasPrefix(function, "swap") {
		c.reading.Stated, c.paid = false, true // the pool's own token is not in the call
		// How much of each token a withdrawal gives follows the price.
		isWithdrawal := strings.HasPrefix(function, "remove")
		c.Credits = append(c.Credits, job.Credit{Payer: c.from, To: c.arg("recipient").Address(), Unbounded: isWithdrawal})
		c.liquidityCeilings()
		return
	}
	t := c.newRoute()
	l, err := t.legOf(c.args)
	if err != nil {
		c.undecoded(err.Error())
		return
	}
	if strings.Contains(function, "ETHFor") {
		l.in, l.amountIn, l.fromPayer = t.coin, c.value, false
	} else if strings.Contains(function, "ETH") {
		l.out = t.coin
	}
	t.swap(c, l)
	c.showPath(c.arg("path"), l.exactOut)
	t.finish(c)
}

func (c *call) v3RouterCall(function string) {
	t := c.route
	if t == nil {
		t = c.newRoute()
		defer t.finish(c)
	}
	asset, to := assetOf(c.arg("token")), t.exchange.Payer
	if recipient := c.arg("recipient"); recipient.Valid() {
		to = recipient.Address()
	}
	t.meetsUnlisted = t.meetsUnlisted || c.isUnlisted(asset)
	switch function {
	case "multicall":
		var frames []frame
		for _, data := range c.arg("data").Items() {
			frames = append(frames, frame{from: c.from, to: c.to, data: data.Bytes(), route: t})
		}
		c.hold(c.calls(frames)...)
	case "unwrapWETH9", "unwrapWETH9WithFee", "sweepToken", "sweepTokenWithFee":
		from, least := asset, amountOf(c.arg("least"))
		if !c.arg("token").Valid() {
			from = t.wrapped
			t.coinSwapped = t.given(t.coin)
		}
		if bips := c.arg("feeBips"); bips.Valid() {
			share := shareIn(amountOf(bips), verdict.AmountOf(10_000))
			t.payShare(c, from, share, c.arg("feeRecipient").Address())
			least = least.Share(whole-share, whole)
		}
		t.payOut(c, from, asset, least, to)
	case "refundETH":
		t.coinSwapped = t.given(t.coin)
	case "wrapETH":
		t.coinSwapped = t.coinSwapped.Plus(amountOf(c.arg("amount")))
	case "pull":
		t.give(asset, amountOf(c.arg("amount")))
	case "selfPermit", "selfPermitIfNecessary":
		c.permit(c.from, asset.Address(), c.to, c.args)
	case "selfPermitAllowed", "selfPermitAllowedIfNecessary":
		c.grant(verdict.Allowance, c.from, t.describe(asset), c.to, highest).Signed = true
	default:
		c.v3RouterSwap(t)
	}
}

// hopsOf returns the assets between the ends of a path.
func hopsOf(path abi.Value) (hops []verdict.Asset) {
	if path.Kind() == abi.Array {
		for i := 1; i < path.Len()-1; i++ {
			hops = append(hops, assetOf(path.Index(i)))
		}
		return hops
	}
	packed := path.Bytes()
	for start := hopSize; start+hopSize < len(packed); start += hopSize {
		hops = append(hops, verdict.Asset(packed[start:]))
	}
	return hops
}

// isUnlisted reports whether a token's code could be anyone's.
func (r *reader) isUnlisted(asset verdict.Asset) bool {
	return asset != verdict.Native && r.network.Canonical(asset.Address()).Role == "" && !r.policy.Lists(r.network.ID, asset.Address())
}

func (c *call) v3RouterSwap(t *route) {
	fields := c.args
	if c.arg("swap").Valid() {
		fields = c.arg("swap")
	}
	l, err := t.legOf(fields)
	if err != nil {
		c.undecoded(err.Error())
		return
	}
	// These routers pay with the coin that they were sent, if it is enough, and otherwise take the payer's wrapped coin.
	// The newer takes 0 for all that it holds.
	paysInCoin := l.in == t.wrapped && t.given(t.coin).Cmp(t.coinSwapped.Plus(l.amountIn)) >= 0
	if paysInCoin {
		t.coinSwapped = t.coinSwapped.Plus(l.amountIn)
	}
	// A token that runs during the route can have the coin refunded to itself. The router then takes the wrapped coin as well.
	t.meetsUnlisted = t.meetsUnlisted || slices.ContainsFunc(append(hopsOf(fields.Field("path")), l.in, l.out), c.isUnlisted)
	if paysInCoin && t.meetsUnlisted {
		c.Ceilings = append(c.Ceilings, c.newCeiling(t.wrapped.Address(), l.amountIn))
	}
	// They do so too where they pay out of their own balance, and that can use up all of the coin.
	if l.in == t.wrapped && l.amountIn.Sign() == 0 || slices.Contains(hopsOf(fields.Field("path")), t.wrapped) {
		t.coinSwapped = t.given(t.coin)
	}
	if paysInCoin || l.amountIn.Sign() == 0 && !l.exactOut && c.network.Canonical(c.to).Role == chain.V3Router02 {
		l.fromPayer = false
	}
	if t.swap(c, l); fields.Field("path").Valid() {
		c.showPath(fields.Field("path"), l.exactOut)
	}
}

package decode

import (
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// Shares are in parts of a whole. An interface's fee is below a hundredth, and
// more than smallFee to a stranger is no longer a fee.
const (
	whole    = 1_000_000
	smallFee = whole * 3 / 100
)

// route follows assets through the steps of a router, to find what the payer
// gives in all, and the least that each recipient is sure to get.
type route struct {
	*reader
	exchange      job.Exchange
	coin, wrapped verdict.Asset

	held          map[verdict.Asset]verdict.Amount // the least that swaps have left in the router
	owed          map[verdict.Asset]verdict.Amount // to Uniswap V4, by swaps that are not yet settled
	sent          []job.Receipt                    // to others, and not as a small fee
	pulled        []job.Receipt                    // from the payer straight to others
	meetsUnlisted bool                             // some step so far calls a token that is neither listed nor trusted
	feeShare      int64
	coinSwapped   verdict.Amount // the most of the call's value that the steps so far can have used
}

// newRoute starts with the call's value in the router.
func (c *call) newRoute() *route {
	t := &route{
		exchange: job.Exchange{Call: c.wholeID(), Payer: c.from, Via: c.to, Sort: job.Fixed},
		reader:   c.reader, coin: verdict.Native, wrapped: c.network.WrappedCoin(),
		held: map[verdict.Asset]verdict.Amount{}, owed: map[verdict.Asset]verdict.Amount{},
	}
	if c.value.Sign() > 0 {
		t.give(t.coin, c.value)
	}
	return t
}

func (t *route) describe(asset verdict.Asset) verdict.Token { return t.token(asset.Address()).Token }

// recipient resolves the addresses by which Uniswap's newer routers mean the caller and themselves.
func (t *route) recipient(given common.Address) common.Address {
	switch role := t.network.Canonical(t.exchange.Via).Role; {
	case role == chain.V2Router:
	case role == chain.V3Router && given == common.Address{}, role != chain.V3Router && given == common.Address{19: 2}:
		return t.exchange.Via
	case role != chain.V3Router && given == common.Address{19: 1}:
		return t.exchange.Payer
	}
	return given
}

// isAll reports whether an amount is the flag for all that the router holds.
func isAll(amount verdict.Amount) bool {
	return amount.Big().BitLen() == 256 && amount.Big().TrailingZeroBits() == 255
}

func (t *route) give(asset verdict.Asset, most verdict.Amount) {
	for i, outlay := range t.exchange.Gives {
		if outlay.Asset == asset {
			t.exchange.Gives[i].Most = new(outlay.Most.Plus(most))
			return
		}
	}
	t.exchange.Gives = append(t.exchange.Gives, job.Outlay{Token: t.describe(asset), Most: &most})
}

func (t *route) given(asset verdict.Asset) (sum verdict.Amount) {
	for _, outlay := range t.exchange.Gives {
		if outlay.Asset == asset || outlay.Asset == t.coin && asset == t.wrapped {
			sum = sum.Plus(*outlay.Most)
		}
	}
	return sum
}

// deliver sends what was bought, or else what is left over, to a recipient or into the router.
func (t *route) deliver(asset verdict.Asset, least verdict.Amount, to common.Address, bought bool) {
	switch {
	case to != t.exchange.Via:
		t.exchange.Gets = append(t.exchange.Gets, job.Receipt{Token: t.describe(asset), Least: least, To: to, Refund: !bought})
	case bought:
		t.held[asset] = t.held[asset].Plus(least)
	}
}

// leg is one swap. One of its amounts is exact, and the other is a bound.
type leg struct {
	in, out             verdict.Asset
	amountIn, amountOut verdict.Amount
	exactOut, fromPayer bool
	to                  common.Address
}

func (t *route) swap(c *call, l leg) {
	t.exchange.Sort, t.exchange.ExactOut = job.Swap, t.exchange.ExactOut || l.exactOut
	pays, gets := t.describe(l.in).Quantity(l.amountIn), t.describe(l.out).Quantity(l.amountOut)
	if open := isAll(l.amountIn) || l.amountIn.Sign() == 0; open && !l.exactOut {
		pays = "the " + t.describe(l.in).Name() + " of the steps before"
	}
	// A payer who pays as much as the router holds has set no bound, as anyone can send the router more.
	if l.fromPayer && (l.amountIn.Sign() > 0 || l.exactOut) {
		t.give(l.in, l.amountIn)
	}
	if !l.fromPayer || isAll(l.amountIn) {
		delete(t.held, l.in)
	}
	if l.exactOut {
		pays = "at most " + pays
	} else {
		gets = "at least " + gets
	}
	c.field("Pay", pays)
	c.field("Receive", gets)
	c.field("Recipient", c.name(l.to))
	c.say("Swap %s for %s", pays, gets)
	t.deliver(l.out, l.amountOut, l.to, true)
}

// prepaid takes back the last delivery of an asset: it went to the V2 pool that is about to swap it.
func (t *route) prepaid(asset verdict.Asset) {
	for _, list := range []*[]job.Receipt{&t.pulled, &t.exchange.Gets, &t.sent} {
		for i, receipt := range slices.Backward(*list) {
			if receipt.Asset == asset && receipt.To != t.exchange.Payer {
				*list = slices.Delete(*list, i, i+1)
				return
			}
		}
	}
}

// payOut sends all that the router holds of one asset on, as another if it wraps or unwraps it.
func (t *route) payOut(c *call, from, as verdict.Asset, least verdict.Amount, to common.Address) {
	held, bought := t.held[from]
	delete(t.held, from)
	c.field("Asset", t.describe(as).Name())
	c.field("Recipient", c.name(to))
	c.say("Send the router's %s to %s", t.describe(as).Name(), c.name(to))
	t.deliver(as, least.Max(held), to, bought)
}

// payShare sends a share of what the router holds.
func (t *route) payShare(c *call, asset verdict.Asset, share int64, to common.Address) {
	percent := verdict.AmountOf(uint64(share)).Scaled(4) + "%"
	c.field("Share", percent+" of "+t.describe(asset).Name())
	c.field("Recipient", c.name(to))
	c.say("Send %s of the router's %s to %s", percent, t.describe(asset).Name(), c.name(to))
	t.part(asset, t.held[asset].Share(share, whole), share, to)
}

// payAmount sends a fixed amount, from the router or from the payer.
func (t *route) payAmount(c *call, asset verdict.Asset, amount verdict.Amount, to common.Address) {
	if isAll(amount) {
		t.payOut(c, asset, asset, verdict.Amount{}, to)
		return
	}
	c.field("Amount", t.describe(asset).Quantity(amount))
	c.field("Recipient", c.name(to))
	c.say("Send %s to %s", t.describe(asset).Quantity(amount), c.name(to))
	t.part(asset, amount, shareIn(amount, t.held[asset].Max(t.given(asset))), to)
}

// shareIn returns how much of basis an amount is, rounded up.
func shareIn(amount, basis verdict.Amount) int64 {
	if amount.Cmp(basis) >= 0 {
		return whole
	}
	return amount.Share(whole, 1).Plus(basis).Minus(one).Over(basis).Big().Int64()
}

func (t *route) part(asset verdict.Asset, amount verdict.Amount, share int64, to common.Address) {
	if to == t.exchange.Via {
		return
	}
	held, bought := t.held[asset]
	if bought {
		if t.held[asset] = held.Minus(amount); t.held[asset].Sign() <= 0 && share >= whole {
			delete(t.held, asset)
		}
	}
	if to == t.exchange.Payer {
		t.deliver(asset, amount, to, bought)
	} else {
		t.send(job.Receipt{Token: t.describe(asset), Least: amount, To: to}, share)
	}
}

// send lets fees pass as long as they are small together.
func (t *route) send(receipt job.Receipt, share int64) {
	if t.feeShare+share <= smallFee {
		t.feeShare += share
	} else {
		t.sent = append(t.sent, receipt)
	}
}

// finish gives the whole route to the call that holds it.
func (t *route) finish(c *call) {
	// Only now is it known how much of the whole each of these is.
	for _, pull := range t.pulled {
		t.send(pull, shareIn(pull.Least, t.given(pull.Asset)))
	}
	for asset, least := range t.held {
		t.sent = append(t.sent, job.Receipt{Token: t.describe(asset), Least: least, To: t.exchange.Via}) // where anyone can take it
	}
	slices.SortStableFunc(t.sent, func(a, b job.Receipt) int { return a.Asset.Address().Cmp(b.Asset.Address()) })
	t.exchange.Gets = merged(t.exchange.Gets)
	for _, receipt := range slices.Concat(t.exchange.Gets, t.sent) {
		credit := job.Credit{Payer: t.exchange.Payer, To: receipt.To, Bought: t.exchange.Sort == job.Swap}
		t.Credits = append(t.Credits, credit)
	}
	t.Exchanges = append(t.Exchanges, t.exchange)
	if c.paid = t.exchange.Sort == job.Swap; c.paid {
		t.summarise(c)
	}
}

// merged adds up the branches of a split route.
func merged(receipts []job.Receipt) (list []job.Receipt) {
	for _, receipt := range receipts {
		if i := slices.IndexFunc(list, func(r job.Receipt) bool { return r.Asset == receipt.Asset && r.To == receipt.To }); i >= 0 {
			list[i].Least, list[i].Refund = list[i].Least.Plus(receipt.Least), list[i].Refund && receipt.Refund
		} else {
			list = append(list, receipt)
		}
	}
	return list
}

func (t *route) summarise(c *call) {
	var pays, gets, recipients []string
	for _, outlay := range t.exchange.Gives {
		pays = append(pays, outlay.Quantity(*outlay.Most))
	}
	if len(pays) == 0 {
		pays = []string{"what the router holds"}
	}
	elsewhere := false
	for _, receipt := range slices.Concat(t.exchange.Gets, t.sent) {
		if !receipt.Refund {
			gets = append(gets, receipt.Quantity(receipt.Least))
		}
		if name := c.name(receipt.To); !slices.Contains(recipients, name) {
			recipients, elsewhere = append(recipients, name), elsewhere || receipt.To != t.exchange.Payer
		}
	}
	given, got := strings.Join(pays, " and "), "at least "+strings.Join(gets, " and ")
	if len(gets) == 0 {
		got = "nothing"
	}
	if t.exchange.ExactOut {
		given, got = "at most "+given, strings.TrimPrefix(got, "at least ")
	}
	c.Intent = "Swap"
	c.say("Swap %s for %s via %s", given, got, t.network.Canonical(t.exchange.Via).Name)
	if elsewhere {
		c.sentence += ", paying out to " + strings.Join(recipients, " and ")
	}
	rest := slices.DeleteFunc(c.Fields, func(f verdict.Field) bool { return f.Label == "Pay" || f.Label == "Receive" || f.Label == "Recipient" })
	c.Fields = nil
	c.field("Pay", given)
	c.field("Receive", got)
	for _, recipient := range recipients {
		c.field("Recipient", recipient)
	}
	c.Fields = append(c.Fields, rest...)
}

package uniswap

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// Shares are in parts of a whole. An interface's fee is below a hundredth, and more than smallFee to a stranger is no longer a fee.
const (
	whole    = 1_000_000
	smallFee = whole * 3 / 100
)

// The newer routers take these two addresses to mean the caller and themselves.
var (
	theCaller = common.Address{19: 1}
	theRouter = common.Address{19: 2}
)

// route follows assets through the steps of a router, to find what the payer
// gives in all, and the least that each recipient is sure to get.
type route struct {
	*protocol.Reader
	exchange job.Exchange
	role     chain.Role
	wrapped  verdict.Asset
	// caller is who calls the router: the payer, or a proxy in between.
	caller common.Address
	// refundsEachSwap is set for a router that gives back all unused coin after every swap.
	refundsEachSwap bool

	held     map[verdict.Asset]verdict.Amount // the least that swaps have left in the router
	owed     map[verdict.Asset]verdict.Amount // to Uniswap V4, by swaps that are not yet settled
	sent     []job.Receipt                    // to others, and not as a small fee
	pulled   []job.Receipt                    // from the payer straight to others
	feeShare int64
	minimums minimums
	// firstStep is where the readings of the steps begin.
	firstStep int

	// runsOthersCode is set once a step of a V3 router, which has no lock, calls code that could be anyone's.
	runsOthersCode bool
	// coinSwapped is the most of the call's value that the steps so far can have used.
	coinSwapped verdict.Amount
}

// newRoute starts with the call's value in a router that works as the one with a role does.
func newRoute(c *protocol.Call, role chain.Role) *route {
	r := &route{
		Reader:    c.Reader,
		exchange:  job.Exchange{Call: c.ID(), Payer: c.From, Via: c.To, Sort: job.Fixed},
		role:      role,
		caller:    c.From,
		wrapped:   c.Network.WrappedCoin(),
		held:      map[verdict.Asset]verdict.Amount{},
		owed:      map[verdict.Asset]verdict.Amount{},
		minimums:  newMinimums(),
		firstStep: len(c.Meaning.Readings),
	}
	if c.Value.Sign() > 0 {
		r.give(verdict.Native, c.Value)
	}
	return r
}

func roleOf(c *protocol.Call) chain.Role { return c.Network.Canonical(c.To).Role }

func (r *route) describe(asset verdict.Asset) verdict.Token { return r.Token(asset.Address()) }

// recipient resolves the addresses by which a router means the caller and itself.
func (r *route) recipient(given common.Address) common.Address {
	switch {
	case r.role == V3Router && given == common.Address{}:
		return r.exchange.Via
	case r.role == V2Router || r.role == V3Router:
		return given
	case given == theRouter:
		return r.exchange.Via
	case given == theCaller:
		return r.caller
	default:
		return given
	}
}

// isAll reports whether an amount is the flag for all that the router holds.
func isAll(amount verdict.Amount) bool {
	return amount.Big().BitLen() == 256 && amount.Big().TrailingZeroBits() == 255
}

func (r *route) give(asset verdict.Asset, most verdict.Amount) {
	for i, outlay := range r.exchange.Gives {
		if outlay.Asset == asset {
			r.exchange.Gives[i].Most = new(outlay.Most.Plus(most))
			return
		}
	}
	r.exchange.Gives = append(r.exchange.Gives, job.Outlay{Token: r.describe(asset), Most: &most})
}

// given returns what the payer gives of an asset. The coin counts as the wrapped coin too.
func (r *route) given(asset verdict.Asset) verdict.Amount {
	var sum verdict.Amount
	for _, outlay := range r.exchange.Gives {
		if outlay.Asset == asset || outlay.Asset == verdict.Native && asset == r.wrapped {
			sum = sum.Plus(*outlay.Most)
		}
	}
	return sum
}

// deliver sends what was bought, or else what is left over, to a recipient or into the router.
func (r *route) deliver(asset verdict.Asset, least verdict.Amount, to common.Address, isBought bool) {
	switch {
	case to != r.exchange.Via:
		r.exchange.Gets = append(r.exchange.Gets, job.Receipt{Token: r.describe(asset), Least: least, To: to, Refund: !isBought})
	case isBought:
		r.held[asset] = r.held[asset].Plus(least)
	}
}

// takeBackDelivery forgets the last delivery of an asset, because it went to the V2 pool that is about to swap it.
func (r *route) takeBackDelivery(asset verdict.Asset) {
	for _, list := range []*[]job.Receipt{&r.pulled, &r.exchange.Gets, &r.sent} {
		for i, receipt := range slices.Backward(*list) {
			if receipt.Asset == asset && receipt.To != r.exchange.Payer {
				*list = slices.Delete(*list, i, i+1)
				return
			}
		}
	}
}

// payOut sends on all that the router holds of one asset. It arrives as another if the step wraps or unwraps it.
func (r *route) payOut(c *protocol.Call, from, as verdict.Asset, least verdict.Amount, to common.Address) {
	held, isBought := r.held[from]
	delete(r.held, from)
	c.Show("Asset", r.describe(as).Name())
	c.Show("Recipient", c.Name(to))
	c.Say("Send the router's %s to %s", r.describe(as).Name(), c.Name(to))
	r.noteInferred(job.Receipt{Token: r.describe(as), Least: least.Max(held).Minus(least), To: to})
	r.deliver(as, least.Max(held), to, isBought)
}

// payShare sends a share of what the router holds.
func (r *route) payShare(c *protocol.Call, asset verdict.Asset, share int64, to common.Address) {
	percent := verdict.AmountOf(uint64(share)).Scaled(4) + "%"
	c.Show("Share", percent+" of "+r.describe(asset).Name())
	c.Show("Recipient", c.Name(to))
	c.Say("Send %s of the router's %s to %s", percent, r.describe(asset).Name(), c.Name(to))
	amount := r.held[asset].Share(share, whole)
	r.noteInferred(job.Receipt{Token: r.describe(asset), Least: amount, To: to})
	r.payPart(asset, amount, share, to)
}

// payAmount sends a fixed amount, from the router or from the payer.
func (r *route) payAmount(c *protocol.Call, asset verdict.Asset, amount verdict.Amount, to common.Address) {
	if isAll(amount) {
		r.payOut(c, asset, asset, verdict.Amount{}, to)
		return
	}
	r.showPayment(c, asset, amount, to)
	r.payPart(asset, amount, shareIn(amount, r.held[asset].Max(r.given(asset))), to)
}

func (r *route) showPayment(c *protocol.Call, asset verdict.Asset, amount verdict.Amount, to common.Address) {
	quantity := r.describe(asset).Quantity(amount)
	c.Show("Amount", quantity)
	c.Show("Recipient", c.Name(to))
	c.Say("Send %s to %s", quantity, c.Name(to))
}

// shareIn returns how much of a total an amount is, rounded up.
func shareIn(amount, total verdict.Amount) int64 {
	if amount.Cmp(total) >= 0 {
		return whole
	}
	return amount.Share(whole, 1).Plus(total).Minus(protocol.One).Over(total).Big().Int64()
}

func (r *route) payPart(asset verdict.Asset, amount verdict.Amount, share int64, to common.Address) {
	if to == r.exchange.Via {
		r.noteSplit(asset)
		return
	}
	held, isBought := r.held[asset]
	if isBought {
		r.held[asset] = held.Minus(amount)
		if r.held[asset].Sign() <= 0 && share >= whole {
			delete(r.held, asset)
		}
	}
	if to == r.exchange.Payer {
		r.deliver(asset, amount, to, isBought)
	} else {
		r.sendAway(job.Receipt{Token: r.describe(asset), Least: amount, To: to}, share)
	}
}

// sendAway notes a payment to someone else. Fees pass as long as they are small together.
func (r *route) sendAway(receipt job.Receipt, share int64) {
	if r.feeShare+share <= smallFee {
		r.feeShare += share
	} else {
		r.sent = append(r.sent, receipt)
	}
}

// finish gives the whole route to the call that holds it.
func (r *route) finish(c *protocol.Call) {
	// Only now is it known how much of the whole each of these is.
	for _, pull := range r.pulled {
		r.sendAway(pull, shareIn(pull.Least, r.given(pull.Asset)))
	}
	// Anyone can take what stays in the router.
	for asset, least := range r.held {
		r.sent = append(r.sent, job.Receipt{Token: r.describe(asset), Least: least, To: r.exchange.Via})
	}
	slices.SortStableFunc(r.sent, func(a, b job.Receipt) int { return a.Asset.Address().Cmp(b.Asset.Address()) })
	r.exchange.Gets = merged(r.exchange.Gets)
	r.markUnchecked()

	isSwap := r.exchange.Sort == job.Swap
	for _, receipt := range slices.Concat(r.exchange.Gets, r.sent) {
		r.Credit(r.exchange.Payer, receipt.To).Bought = isSwap
	}
	r.Exchange(r.exchange)
	c.IsValueRead = isSwap
	if isSwap {
		r.summarise(c)
	}
}

// merged adds up the branches of a split route.
func merged(receipts []job.Receipt) []job.Receipt {
	var list []job.Receipt
	for _, receipt := range receipts {
		i := slices.IndexFunc(list, func(other job.Receipt) bool { return other.Asset == receipt.Asset && other.To == receipt.To })
		if i < 0 {
			list = append(list, receipt)
			continue
		}
		list[i].Least = list[i].Least.Plus(receipt.Least)
		list[i].Refund = list[i].Refund && receipt.Refund
	}
	return list
}

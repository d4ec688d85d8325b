package rules

import (
	"slices"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

const swapBadPrice code = "swap-bad-price"

// fairPercent is how much of its worth a trade must bring back. The rest is room for fees, slippage and the feeds' own error.
const fairPercent = 95

// fixedCosts is what any trade may cost, in millionths of a dollar, since a solver or a relayer charges a small one for its gas.
var fixedCosts = verdict.AmountOf(5e6)

// exchangeValue is the worst case of an exchange, in dollars.
type exchangeValue struct {
	gives, gets verdict.Amount
	// isExact is set if everything in it has a price of its own.
	isExact bool
}

func (value exchangeValue) isFair() bool {
	return value.gets.Cmp(value.gives.Share(fairPercent, 100)) >= 0 || value.gives.Minus(value.gets).Cmp(fixedCosts) <= 0
}

// valueExchange fails unless it is known what the exchange gets, and what that is worth at most.
func valueExchange(in Input, exchange job.Exchange) (_ exchangeValue, isPriced bool) {
	value := exchangeValue{isExact: true}
	for _, outlay := range exchange.Gives {
		price, hasPrice := in.PriceOf(outlay.Token)
		if hasPrice && outlay.Most != nil {
			value.gives = value.gives.Plus(price.Value(*outlay.Most))
		} else {
			value.isExact = false
		}
	}
	for _, receipt := range exchange.Gets {
		isOthersFee := exchange.Sort == job.Order && receipt.To != exchange.Payer && !in.IsKnown(receipt.To)
		if receipt.Refund || isOthersFee {
			continue
		}
		price, hasPrice := in.PriceOfReceipt(receipt)
		if !hasPrice {
			return value, false
		}
		value.gets = value.gets.Plus(price.Value(receipt.Least))
		value.isExact = value.isExact && !price.UpperBound
		isPriced = true
	}
	return value, isPriced
}

// badPrices holds the signed terms of swaps, orders and bridges to the feeds. A simulation cannot
// do that, since a thief's pool quotes its own price, and trust in the contract says nothing of it.
func badPrices(in Input) (found findings) {
	for _, exchange := range in.Meaning.Exchanges {
		if !slices.Contains([]job.Sort{job.Swap, job.Order, job.Bridge}, exchange.Sort) {
			continue
		}
		value, isPriced := valueExchange(in, exchange)
		if isPriced && !value.isFair() {
			found = append(found, swapBadPrice.with(rejectIf(value.gets.Cmp(value.gives.Share(1, 2)) < 0),
				"The %s gives up to %s for as little as %s, going by the price feeds; get a new quote.",
				exchange.Sort, verdict.Dollars(value.gives), verdict.Dollars(value.gets)))
		}
	}
	return found
}

// hasOnlyFairOrders reports whether each order of a message is at a fair price, which a built-in contract enforces.
func hasOnlyFairOrders(in Input) bool {
	isDoubtful := func(order job.Exchange) bool {
		value, isPriced := valueExchange(in, order)
		return !isPriced || !value.isExact || !value.isFair() || !in.Network.Can(order.Via, chain.EnforceReturns)
	}
	return len(in.Meaning.Exchanges) > 0 && !slices.ContainsFunc(in.Meaning.Exchanges, isDoubtful)
}

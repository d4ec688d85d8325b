package rules

import (
	"math/big"
	"slices"

	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

const orderGivesAway code = "order-gives-away"

// giveawayOrders finds an order that pays its maker nothing.
func giveawayOrders(in Input) (found findings) {
	for _, order := range in.Meaning.Exchanges {
		paysMaker := slices.ContainsFunc(order.Gets, func(receipt job.Receipt) bool { return isMakersPay(in, order, receipt.Token) })
		if order.Sort == job.Order && !paysMaker {
			outlay := order.Gives[0]
			found = append(found, orderGivesAway.reject(
				"The order offers %s and pays its maker nothing, or next to nothing; do not sign it.", outlay.Quantity(*outlay.Most)))
		}
	}
	return found
}

// isMakersPay reports whether the maker gets more than dust of a token, and at least as much as others get in fees and royalties.
func isMakersPay(in Input, order job.Exchange, token verdict.Token) bool {
	var makers, total verdict.Amount
	for _, receipt := range order.Gets {
		if receipt.Key() != token.Key() {
			continue
		}
		total = total.Plus(receipt.Least)
		if receipt.To == order.Payer || in.IsKnown(receipt.To) {
			makers = makers.Plus(receipt.Least)
		}
	}
	dust, hasDecimals := verdict.DecimalAmount("0.00001").Units(token)
	if !hasDecimals {
		dust = big.NewRat(1000, 1)
	}
	return makers.Rat().Cmp(dust) > 0 && makers.Cmp(total.Share(1, 2)) >= 0
}

package rules

import (
	"math/big"
	"slices"
	"time"

	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

const (
	orderGivesAway   code = "order-gives-away"
	paymentLongLived code = "payment-long-lived"
	paymentMismatch  code = "payment-mismatch"
)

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

// longestPayment is well past the hour that the slowest x402 servers ask for.
const longestPayment = 2 * time.Hour

// riskyPayments holds an EIP-3009 payment to a short life, and to the limit for one request.
func riskyPayments(in Input) (found findings) {
	payment := in.Meaning.Payment
	if payment == nil || !payment.EIP3009 {
		return nil
	}
	if until := in.Meaning.Validity.Until(); until.IsZero() || until.After(in.Now.Add(longestPayment)) {
		found = append(found, paymentLongLived.review("The payment stays valid for more than two hours, "+
			"and whoever holds it can settle it until then; set validBefore minutes ahead."))
	}
	for _, t := range in.Meaning.Transfers {
		limit, _ := in.Policy.LimitOn(in.Network, t.From, t.Asset)
		if exceeds(t.Amount, limit.PerRequest, t.Token) {
			found = append(found, paymentMismatch.reject("The payment of %s is over the cap of %s %s for one request; check the price.",
				t.Quantity(t.Amount), limit.PerRequest, t.Name()))
		}
	}
	return found
}

package rules

import (
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/policy"
)

// The signed payment is of 6 USDC, and is valid for minutes.
func init() {
	addTable(riskyPayments, []row{
		{name: "valid for minutes", job: "signed-payment"},
		{name: "valid for a year", job: "signed-payment-for-a-year", want: review(paymentLongLived)},
		{name: "valid for two hours", job: "signed-payment", change: validFor(2 * time.Hour)},
		{
			name: "valid for a second longer", job: "signed-payment",
			change: validFor(2*time.Hour + time.Second), want: review(paymentLongLived),
		},
		{name: "at per_request", job: "signed-payment", change: limit(policy.Limit{Asset: usdc, PerRequest: "6"})},
		{
			name: "over per_request", job: "signed-payment",
			change: limit(policy.Limit{Asset: usdc, PerRequest: "5.999999"}), want: reject(paymentMismatch),
		},
		{
			name: "a transfer over per_request, which is left to the budget", job: "pay-friend",
			change: limit(policy.Limit{Asset: usdc, PerRequest: "5"}),
		},
	})
}

func init() {
	addTable(giveawayOrders, []row{
		{name: "an order at a fair price", job: "order"},
		{name: "an order for one wei", job: "order-for-dust", want: reject(orderGivesAway)},
		{name: "an order that pays a stranger", job: "order-pays-stranger", want: reject(orderGivesAway)},
		{name: "an order that pays a trusted address", job: "order-pays-stranger", change: trust(theOrdersReceiver)},
		{name: "a listing with a fee and a royalty", job: "listing-with-royalty"},
		{name: "a listing for nothing", job: "listing-for-nothing", want: reject(orderGivesAway)},
	})
}

// validFor sets the clock to that long before the signature's deadline.
func validFor(d time.Duration) change {
	return func(in *Input) { in.Now = in.Meaning.Validity.Until().Add(-d) }
}

func theOrdersReceiver(in *Input) common.Address { return in.Meaning.Exchanges[0].Gets[0].To }

package rules

import (
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/policy"
)

// Each recorded payment is of 6 USDC, and is valid for minutes.
func init() {
	addTable(riskyPayments, []row{
		{name: "valid for minutes", job: "signed-payment"},
		{name: "valid for a year", job: "signed-payment-for-a-year", want: review(paymentLongLived)},
		{name: "valid for two hours", job: "signed-payment", change: validFor(2 * time.Hour)},
		{
			name: "valid for a second longer", job: "signed-payment",
			change: validFor(2*time.Hour + time.Second), want: review(paymentLongLived),
		},
		{name: "valid for the quote's minute", job: "signed-payment", change: inTurn(quote(), validFor(time.Minute))},
		{name: "valid for two minutes more", job: "signed-payment", change: inTurn(quote(), validFor(3*time.Minute))},
		{
			name: "valid for longer than clocks differ", job: "signed-payment",
			change: inTurn(quote(), validFor(3*time.Minute+time.Second)), want: review(paymentLongLived),
		},
		{name: "through Permit2, for minutes", job: "x402-upto", change: validFor(time.Minute)},
		{name: "through Permit2, for a day", job: "x402-upto", change: validFor(24 * time.Hour), want: review(paymentLongLived)},
		{
			name: "a maximum over per_request", job: "x402-upto",
			change: inTurn(validFor(time.Minute), limit(policy.Limit{Asset: usdc, PerRequest: "5"})), want: reject(paymentMismatch),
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

// validFor sets the clock to that long before the signature's deadline.
func validFor(d time.Duration) change {
	return func(in *Input) { in.Now = in.Meaning.Validity.Until().Add(-d) }
}

func init() {
	after := func(earlier ...EarlierPayment) change { return func(in *Input) { in.EarlierPayments = earlier } }
	named := inTurn(quote(), func(in *Input) { in.X402.Purchase = "order 17" })
	open := EarlierPayment{VerdictID: "open"}
	settled := EarlierPayment{VerdictID: "settled", IsSettled: true}
	const job = "signed-payment"
	addTable(duplicatePayments, []row{
		{name: "the first for a purchase", job: job, change: named},
		{name: "a purchase with an open payment", job: job, change: inTurn(named, after(open)), want: review(paymentDuplicate)},
		{name: "a purchase that is paid", job: job, change: inTurn(named, after(settled)), want: review(paymentDuplicate)},
		{name: "a URL with an open payment", job: job, change: inTurn(quote(), after(settled, open)), want: review(paymentDuplicate)},
		{name: "a URL that was paid before", job: job, change: inTurn(quote(), after(settled))},
		{name: "no quote, and a like payment is open", job: job, change: after(open), want: note(paymentDuplicate)},
		{name: "no quote, and a like payment is settled", job: job, change: after(settled)},
	})
}

// collector takes the deposits of x402's scheme batch-settlement.
var collector = common.HexToAddress("0x4020806089470a89826cB9fB1f4059150b550004")

func payCollector(in *Input) { in.Meaning.Transfers[0].To = collector }

func init() {
	permitCollector := func(in *Input) { in.Meaning.Grants[0].Spender = collector }
	addTable(hiddenPayees, []row{
		{name: "a payment to a seller", job: "signed-payment"},
		{name: "a payment to a collector", job: "signed-payment", change: payCollector, want: review(payeeHidden)},
		{name: "to a trusted one", job: "signed-payment", change: inTurn(payCollector, trust(theRecipient)), want: review(payeeHidden)},
		{name: "a right for a collector", job: "permit2-stranger", change: permitCollector, want: review(payeeHidden)},
		{name: "a right for another contract", job: "permit2-stranger"},
	})
}

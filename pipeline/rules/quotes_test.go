package rules

import (
	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

// term changes one thing in an offer.
type term func(*verdict.Offer)

// quote gives a request a quote with one offer: 6 USDC on Ethereum within a minute, to the request's recipient if it has one.
func quote(terms ...term) change {
	return func(in *Input) {
		offer := verdict.Offer{
			Scheme: verdict.Exact, Method: verdict.ByEIP3009, ChainID: ethereumID, Asset: usdc,
			Amount: verdict.AmountOf(6e6), MaxTimeoutSeconds: 60, Host: "api.example.com",
		}
		if len(in.Meaning.Transfers) > 0 {
			offer.PayTo = theRecipient(in)
		}
		for _, set := range terms {
			set(&offer)
		}
		if in.X402 == nil {
			in.X402 = &verdict.X402{URL: "https://api.example.com/weather", Host: "api.example.com"}
		}
		in.X402.Offers = append(in.X402.Offers, offer)
	}
}

func price(units uint64) term    { return func(o *verdict.Offer) { o.Amount = verdict.AmountOf(units) } }
func byPermit2(o *verdict.Offer) { o.Method = verdict.ByPermit2 }
func toAnother(o *verdict.Offer) { o.PayTo = someoneElse(nil) }
func onBase(o *verdict.Offer)    { o.ChainID = baseID }
func inDAI(o *verdict.Offer)     { o.Asset = dai }
func inBatches(o *verdict.Offer) { o.Scheme = "batch-settlement" }

// upto names the facilitator of the job x402-upto.
func upto(o *verdict.Offer) {
	o.Scheme = verdict.Upto
	o.Method = verdict.ByPermit2
	o.Facilitator = common.Address{0xfa}
}

func init() {
	const exact = "signed-payment"
	mismatch := reject(paymentMismatch)
	addTable(unquotedPayments, []row{
		{name: "no quote", job: exact},
		{name: "as quoted", job: exact, change: quote()},
		{name: "as the second offer has it", job: exact, change: inTurn(quote(onBase), quote())},
		{name: "a part of each of two offers", job: exact, change: inTurn(quote(toAnother), quote(price(1))), want: mismatch},
		{name: "another chain", job: exact, change: quote(onBase), want: mismatch},
		{name: "another token", job: exact, change: quote(inDAI), want: mismatch},
		{name: "another payee", job: exact, change: quote(toAnother), want: mismatch},
		{name: "another payee, who is trusted", job: exact, change: inTurn(quote(toAnother), trust(theRecipient)), want: mismatch},
		{name: "a unit more", job: exact, change: quote(price(6e6 - 1)), want: mismatch},
		{name: "a unit less", job: exact, change: quote(price(6e6 + 1)), want: mismatch},
		{name: "another method", job: exact, change: quote(byPermit2), want: mismatch},
		{name: "all of what is only a maximum", job: exact, change: quote(upto), want: mismatch},
		{
			name: "another payer", job: exact,
			change: inTurn(quote(), func(in *Input) { in.Meaning.Transfers[0].From = someoneElse(in) }), want: mismatch,
		},
		{
			name: "another domain than the token's", job: exact,
			change: inTurn(quote(), func(in *Input) { in.Meaning.HasWrongDomain = true }), want: mismatch,
		},
		{
			name: "a quote for another host", job: exact,
			change: quote(func(o *verdict.Offer) { o.Host = "shop.example.org" }), want: review(paymentMismatch),
		},
		{name: "a quote that names no host", job: exact, change: quote(func(o *verdict.Offer) { o.Host = "" })},
		{name: "a transaction that pays the same", job: "pay-friend", change: quote(), want: mismatch},

		{name: "upto, as quoted", job: "x402-upto", change: quote(upto)},
		{name: "upto, for less", job: "x402-upto", change: quote(upto, price(6e6+1))},
		{name: "upto, for more", job: "x402-upto", change: quote(upto, price(6e6-1)), want: mismatch},
		{name: "upto, where the quote is exact", job: "x402-upto", change: quote(byPermit2), want: mismatch},
		{
			name: "upto, by another facilitator", job: "x402-upto",
			change: quote(upto, func(o *verdict.Offer) { o.Facilitator = someoneElse(nil) }), want: mismatch,
		},

		{name: "a collector, where the quote offers its scheme", job: exact, change: inTurn(quote(inBatches), payCollector)},
		{name: "a collector, where it does not", job: exact, change: inTurn(quote(), payCollector), want: mismatch},
		{name: "a stranger, where the quote offers a collector's scheme", job: exact, change: quote(inBatches, toAnother), want: mismatch},
	})
}

func init() {
	// This makes the recorded permit the one that the extension eip2612GasSponsoring asks for.
	sponsored := func(in *Input) {
		in.Meaning.Grants[0].Spender = chain.Permit2
		in.Meaning.Grants[0].Amount = verdict.AmountOf(6e6)
	}
	const permit = "permit-stranger"
	mismatch := reject(paymentMismatch)
	addTable(unquotedPayments, []row{
		{name: "a permit for Permit2", job: permit, change: inTurn(sponsored, quote(byPermit2))},
		{name: "a permit over the price", job: permit, change: inTurn(sponsored, quote(byPermit2, price(6e6-1))), want: mismatch},
		{name: "a permit for another token", job: permit, change: inTurn(sponsored, quote(byPermit2, inDAI)), want: mismatch},
		{name: "a permit that the quote does not need", job: permit, change: inTurn(sponsored, quote()), want: mismatch},
		{name: "a permit for a stranger", job: permit, change: quote(byPermit2, price(1e18)), want: mismatch},
		{name: "an approve of Permit2", job: "approve-unlimited-permit2", change: quote(byPermit2, inDAI)},
		{
			name: "an approve of a stranger", job: "approve-unlimited-permit2", want: mismatch,
			change: inTurn(quote(byPermit2, inDAI), func(in *Input) { in.Meaning.Grants[0].Spender = someoneElse(in) }),
		},
	})
}

func init() {
	const job = "signed-payment"
	newPayee := inTurn(quote(), func(in *Input) { in.UsualPayee = new(someoneElse(in)) }, forget(theRecipient))
	hasCost := func(units uint64) change {
		return inTurn(quote(), func(in *Input) { in.HighestPrice = verdict.AmountOf(units) })
	}
	addTable(changedQuotes, []row{
		{name: "a server's first payment", job: job, change: quote()},
		{name: "a new payee", job: job, change: newPayee, want: review(quoteChanged)},
		{name: "a new payee who is trusted", job: job, change: inTurn(newPayee, trust(theRecipient))},
		{name: "ten times the price", job: job, change: hasCost(600_000)},
		{name: "more than that", job: job, change: hasCost(599_999), want: review(quoteChanged)},
	})
}

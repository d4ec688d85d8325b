package rules

import (
	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// The payment is of 25 USDC. The swap gives 0.01 ETH for at least 25.50 USDC.
func init() {
	atPar := priceAt(usdc, "1")
	payUnder := func(bounds policy.DollarLimit, day, week verdict.DecimalAmount) change {
		return inTurn(atPar, limitDollars(bounds), bookDollars(day, week))
	}
	addTable(passedDollarLimits, []row{
		{name: "at per_request", job: "pay-friend", change: payUnder(policy.DollarLimit{PerRequest: "25"}, "", "")},
		{
			name: "over per_request", job: "pay-friend",
			change: payUnder(policy.DollarLimit{PerRequest: "24.99"}, "", ""), want: review(spendLimit),
		},
		{name: "at per_day", job: "pay-friend", change: payUnder(policy.DollarLimit{PerDay: "100"}, "75", "900")},
		{
			name: "over per_day", job: "pay-friend",
			change: payUnder(policy.DollarLimit{PerDay: "100"}, "75.01", ""), want: review(spendLimit),
		},
		{name: "at per_week", job: "pay-friend", change: payUnder(policy.DollarLimit{PerWeek: "100"}, "", "75")},
		{
			name: "over per_week", job: "pay-friend",
			change: payUnder(policy.DollarLimit{PerWeek: "100"}, "", "76"), want: review(spendLimit),
		},
		{
			name: "over hard_cap", job: "pay-friend",
			change: payUnder(policy.DollarLimit{HardCap: "100"}, "76", ""), want: reject(spendLimit),
		},
		{
			name: "a stablecoin under its peg costs a dollar", job: "pay-friend", want: review(spendLimit),
			change: inTurn(priceAt(usdc, "0.5"), pegged, limitDollars(policy.DollarLimit{PerDay: "24"}), bookDollars("", "")),
		},
		{
			name: "a swap costs what its minimum lacks", job: "swap",
			change: inTurn(priceAt(verdict.Native, "2570"), payUnder(policy.DollarLimit{PerDay: "0.21"}, "", "")),
		},
		{
			name: "and no less", job: "swap", want: review(spendLimit),
			change: inTurn(priceAt(verdict.Native, "2570"), payUnder(policy.DollarLimit{PerDay: "0.19"}, "", "")),
		},
		{
			name: "a swap for something with no price is all lost", job: "swap", want: review(spendLimit),
			change: inTurn(priceAt(verdict.Native, "2570"), limitDollars(policy.DollarLimit{PerDay: "25"}), bookDollars("", "")),
		},
		{
			name: "a swap that loses nothing, with the day used up", job: "swap",
			change: inTurn(priceAt(verdict.Native, "2500"), payUnder(policy.DollarLimit{PerDay: "100"}, "200", "")),
		},
	})

	limited := inTurn(limitDollars(policy.DollarLimit{PerDay: "100"}), bookDollars("", ""))
	addTable(missingPrices, []row{
		{name: "a fresh price", job: "pay-friend", change: inTurn(atPar, limited)},
		{name: "a stale one", job: "pay-friend", change: inTurn(atPar, stale, limited), want: review(priceUnavailable)},
		{name: "a feed that does not answer", job: "pay-friend", change: limited, want: review(priceUnavailable)},
		{name: "the same with no usd limit", job: "pay-friend", change: bookDollars("", "")},
		{name: "an asset that has no feed", job: "send-nft", change: limited},
		{
			name: "none for what is bought", job: "swap",
			change: inTurn(priceAt(verdict.Native, "2570"), limited), want: review(priceUnavailable),
		},
	})

	borrow := func(asset verdict.Asset) change {
		return func(in *Input) {
			in.Meaning.Borrowings = []job.Borrowing{{Borrower: *in.Wallet(), Token: verdict.Token{Asset: asset}}}
		}
	}
	unpriced := verdict.Asset{19: 0x77}
	addTable(unpricedLoans, []row{
		{name: "a token with no feed", job: "pay-friend", change: inTurn(limited, borrow(unpriced)), want: review(priceUnavailable)},
		{name: "the same with no usd limit", job: "pay-friend", change: borrow(unpriced)},
		{name: "a token with a feed", job: "pay-friend", change: inTurn(limited, borrow(usdc))},
	})

	// The payment is of 1 ETH.
	large := priceAt(verdict.Native, "1000.01")
	addTable(largeFirstPayments, []row{
		{name: "at $1,000", job: "send-eth-stranger", change: priceAt(verdict.Native, "1000")},
		{name: "over it", job: "send-eth-stranger", change: large, want: review(recipientNewLarge)},
		{name: "by a stale price", job: "send-eth-stranger", change: inTurn(large, stale), want: review(recipientNewLarge)},
		{name: "to a trusted address", job: "send-eth-stranger", change: inTurn(large, trust(theRecipient))},
		{name: "to an earlier payee", job: "send-eth-stranger", change: inTurn(large, paidBefore(theRecipient))},
		{name: "under a usd limit", job: "send-eth-stranger", change: inTurn(large, limitDollars(policy.DollarLimit{PerDay: "5000"}))},
		{name: "under the asset's limit", job: "send-eth-stranger", change: inTurn(large, limit(policy.Limit{PerDay: "2"}))},
		{name: "under another asset's", job: "send-eth-stranger", change: inTurn(large, limitUSDC), want: review(recipientNewLarge)},
		{
			name: "in two parts of 25", job: "batch-one-asset-to-stranger", change: priceAt(usdc, "21"), want: review(recipientNewLarge),
		},
	})
}

// priceAt gives an asset a price in dollars.
func priceAt(asset verdict.Asset, usd verdict.DecimalAmount) change {
	return func(in *Input) {
		price := verdict.Price{Asset: asset, Decimals: 18, USD: usd}
		if asset == usdc {
			price.Decimals = 6
		}
		in.Prices = append(in.Prices, price)
	}
}

// These change the price that was given last.

func stale(in *Input)  { in.Prices[len(in.Prices)-1].Problem = "it is old" }
func pegged(in *Input) { in.Prices[len(in.Prices)-1].Pegged = true }

func limitDollars(bounds policy.DollarLimit) change {
	return func(in *Input) {
		bounds.Wallet = theWallet(in)
		in.Policy.DollarLimits = []policy.DollarLimit{bounds}
	}
}

// bookDollars stands for a ledger in which the wallet has lost some dollars in the day, and in the week.
func bookDollars(day, week verdict.DecimalAmount) change {
	return func(in *Input) {
		book(usage{})(in)
		var loss verdict.Amount
		for i := range in.Spends {
			spend := &in.Spends[i]
			spend.Price = in.FeedAnswer(spend.Token)
			loss = loss.Plus(spend.Price.Cost(spend.Loss()))
		}
		in.Dollars = map[common.Address]DollarCount{
			theWallet(in): {Day: loss.Plus(amountOf(day, verdict.Dollar)), Week: loss.Plus(amountOf(week, verdict.Dollar))},
		}
	}
}

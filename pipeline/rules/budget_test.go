package rules

import (
	"slices"
	"time"

	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/pipeline/cost"
	"github.com/clearwatch/clearwatch/verdict"
)

// The payment is of 25 USDC, from a balance of 999,000. A quarter of that is 249,750.
func init() {
	addTable(passedBudgets, []row{
		{name: "at per_request", job: "pay-friend", change: inTurn(limit(policy.Limit{Asset: usdc, PerRequest: "25"}), book(usage{}))},
		{
			name: "over per_request", job: "pay-friend",
			change: inTurn(limit(policy.Limit{Asset: usdc, PerRequest: "24.999999"}), book(usage{})), want: review(spendLimit),
		},
		{name: "at per_day", job: "pay-friend", change: inTurn(limitUSDC, book(usage{left: "50", reserved: "25"}))},
		{
			name: "over per_day, with what has left", job: "pay-friend",
			change: inTurn(limitUSDC, book(usage{left: "75.000001"})), want: review(spendLimit),
		},
		{
			name: "over per_day, with what is reserved", job: "pay-friend",
			change: inTurn(limitUSDC, book(usage{reserved: "75.000001"})), want: review(spendLimit),
		},
		{name: "at hard_cap", job: "pay-friend", change: inTurn(limitUSDC, book(usage{left: "175"})), want: review(spendLimit)},
		{name: "over hard_cap", job: "pay-friend", change: inTurn(limitUSDC, book(usage{left: "175.000001"})), want: reject(spendLimit)},
		{name: "to another of the wallets", job: "pay-own-wallet", change: inTurn(limitUSDC, book(usage{left: "200"}))},
		{
			name: "sent under a verdict that was held to the budget", job: "pay-friend",
			change: inTurn(limitUSDC, book(usage{left: "100"}), sendUnderItsVerdict),
		},
		{
			name: "a swap whose signed maximum is over per_day", job: "swap-maximum-102.50-usdc",
			change: inTurn(limitUSDC, book(usage{})), want: review(spendLimit),
		},

		{name: "at the default quarter", job: "pay-friend", change: book(usage{reserved: "249725"})},
		{name: "over the default quarter", job: "pay-friend", change: book(usage{reserved: "249725.000001"}), want: review(spendLimit)},
		{
			name: "per_day takes the quarter's place", job: "pay-friend",
			change: inTurn(limit(policy.Limit{Asset: usdc, PerDay: "300000"}), book(usage{reserved: "250000"})),
		},
		{
			name: "per_request does not", job: "pay-friend",
			change: inTurn(limit(policy.Limit{Asset: usdc, PerRequest: "25"}), book(usage{reserved: "250000"})), want: review(spendLimit),
		},
		// What has left is among the holdings, and (999,000 + 332,966) / 4 is 332,991.5.
		{name: "within a quarter of the balance and what has left", job: "pay-friend", change: book(usage{left: "332966"})},
		{name: "over a quarter of them", job: "pay-friend", change: book(usage{left: "332967"}), want: review(spendLimit)},
		{name: "funds from a wallet that had its budget left", job: "pay-friend", change: inTurn(book(usage{}), fundedBySpenderOf("0"))},
		{
			name: "funds from a wallet that had used it up", job: "pay-friend",
			change: inTurn(book(usage{}), fundedBySpenderOf("333000")), want: review(spendLimit),
		},
		// With 2% lost as another asset, 23% of 999,000 is left, which is 229,770.
		{name: "the quarter less an origin's loss", job: "pay-friend", change: inTurn(book(usage{reserved: "229745"}), afterLosing(2))},
		{name: "over that", job: "pay-friend", change: inTurn(book(usage{reserved: "229746"}), afterLosing(2)), want: review(spendLimit)},
		// An origin takes off at most 5%, so 18% is left, which is 179,820.
		{name: "an origin that lost a fifth", job: "pay-friend", change: inTurn(book(usage{reserved: "179795"}), afterLosing(20, 2))},
		{name: "five such origins", job: "pay-friend", change: inTurn(book(usage{}), afterLosing(5, 5, 5, 5, 5)), want: review(spendLimit)},
		// The shares are worth 100 USDC.
		{
			name: "shares from a wallet with enough left of its limit", job: "vault-send-shares",
			change: inTurn(book(usage{}), sharesFromWalletLimitedTo("100")),
		},
		{
			name: "shares from a wallet with less left", job: "vault-send-shares",
			change: inTurn(book(usage{}), sharesFromWalletLimitedTo("99")), want: review(spendLimit),
		},
		// Of 999,000, all that was bought may leave, and a quarter of the other 899,000.
		{name: "what was bought, and a quarter of the rest", job: "pay-friend", change: inTurn(book(usage{reserved: "324725"}), bought)},
		{name: "more than that", job: "pay-friend", change: inTurn(book(usage{reserved: "324726"}), bought), want: review(spendLimit)},
		{
			name: "a usd limit takes the quarter's place", job: "pay-friend",
			change: inTurn(priceAt(usdc, "1"), limitDollars(policy.DollarLimit{PerDay: "300000"}), book(usage{reserved: "250000"})),
		},
		{
			name: "but not without a price", job: "pay-friend",
			change: inTurn(limitDollars(policy.DollarLimit{PerDay: "300000"}), book(usage{reserved: "250000"})), want: review(spendLimit),
		},
		{
			name: "a limit on one asset counts all that a fair swap gives", job: "swap", want: review(spendLimit),
			change: inTurn(priceAt(usdc, "1"), priceAt(verdict.Native, "2570"), limit(policy.Limit{PerDay: "0.009"}), book(usage{})),
		},
		{name: "an NFT with no limit", job: "send-nft", change: book(usage{}), want: review(spendLimit)},
		{name: "an NFT with a limit", job: "send-nft", change: inTurn(limitTarget("1"), book(usage{}))},
	})
}

func init() {
	addTable(unboundedPayouts, []row{
		{name: "all that a position is owed, to a trusted address", job: "collect-to-friend", want: review(spendLimit)},
		{name: "all that a position is owed, to the wallet", job: "collect-to-wallet"},
		{name: "a vault's mint, which names no price", job: "vault-mint", want: review(spendLimit)},
		{name: "a vault's deposit", job: "vault-deposit"},
	})
}

func bought(in *Input) { in.Spends[0].Bought = amountOf("100000", in.Spends[0].Token) }

func limitUSDC(in *Input) { limit(policy.Limit{Asset: usdc, PerDay: "100", HardCap: "200"})(in) }

func limitTarget(perDay verdict.DecimalAmount) change {
	return func(in *Input) { limit(policy.Limit{Asset: verdict.Asset(theTarget(in)), PerDay: perDay})(in) }
}

// usage is what a budget held before the request, in whole tokens.
type usage struct{ left, reserved verdict.DecimalAmount }

// book stands for the ledger. It must follow any change of the policy, which decides what is booked.
func book(before usage) change {
	return func(in *Input) {
		for _, spend := range cost.Spending(in.Facts) {
			left := amountOf(before.left, spend.Token)
			reserved := amountOf(before.reserved, spend.Token)
			count := Count{
				Counted:   spend.Amount.Plus(left).Plus(reserved),
				Reserved:  reserved,
				Rises:     true,
				LossRises: true,
				Unlost:    spend.Recovered,
				Largest:   func() string { return "earlier" },
				FreedAt:   func(verdict.Amount) time.Time { return time.Time{} },
			}
			if spend.Balance != nil {
				count.Base = spend.Balance.Plus(left)
			}
			in.Spends = append(in.Spends, Spend{Spend: spend, Count: count})
		}
	}
}

// sendUnderItsVerdict takes the payment to the gate, where it adds nothing to what its verdict has reserved.
func sendUnderItsVerdict(in *Input) {
	inTurn(atTheGate, coveredBy("pay-friend"))(in)
	in.Spends[0].Rises = false
}

// fundedBySpenderOf has the whole balance come from another of the operator's wallets, which held 1,332,000 and spent some of it.
func fundedBySpenderOf(spent verdict.DecimalAmount) change {
	return func(in *Input) {
		spend := &in.Spends[0]
		spend.Funded = *spend.Balance
		spend.Funders = []Funder{{
			Account: someoneElse(in),
			Passed:  *spend.Balance,
			Counted: amountOf(spent, spend.Token),
			Base:    amountOf("1332000", spend.Token),
		}}
	}
}

// sharesFromWalletLimitedTo has all the shares, worth 1,000 USDC, come from another of the operator's wallets with a daily limit on USDC.
func sharesFromWalletLimitedTo(perDay verdict.DecimalAmount) change {
	return func(in *Input) {
		funder := someoneElse(in)
		in.Policy.Limits = []policy.Limit{{Wallet: funder, ChainID: ethereumID, Asset: usdc, PerDay: perDay}}
		i := slices.IndexFunc(in.Spends, func(spend Spend) bool { return spend.Budget == usdc })
		worth := &in.Spends[i]
		worth.Funded = amountOf("1000", worth.Token)
		worth.Funders = []Funder{{Account: funder, Passed: worth.Funded}}
	}
}

// afterLosing has the funds pass through other assets, each of which has lost a percentage of its holdings.
func afterLosing(percentages ...uint64) change {
	return func(in *Input) {
		for _, lost := range percentages {
			in.Spends[0].Origins = append(in.Spends[0].Origins, Origin{Lost: verdict.AmountOf(lost), Base: verdict.AmountOf(100)})
		}
	}
}

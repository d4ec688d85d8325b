package cost

import (
	"slices"

	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// Fill is what another's transaction takes under an order that a verdict has allowed.
type Fill struct {
	verdict.Token
	Amount verdict.Amount
	// Coin is what the order's contract must have paid of the coin, which a receipt does not show.
	Coin verdict.Amount
}

// CreditFills sets what a transaction pays the wallet against what its orders give in it.
func CreditFills(f job.Facts, spends []Spend, fills []Fill) {
	if len(fills) == 0 {
		return
	}
	dollars := paidForFills(f, fills)
	for _, fill := range fills {
		budget := f.Policy.BudgetFor(f.Network, *f.Wallet(), fill.Asset)
		i := slices.IndexFunc(spends, func(spend Spend) bool { return spend.Account == *f.Wallet() && spend.Budget == budget })
		price, isPriced := f.PriceOf(fill.Token)
		if i < 0 || !isPriced || dollars.Sign() <= 0 {
			continue
		}
		amount := price.Buys(dollars).Min(fill.Amount).Min(spends[i].Loss())
		dollars = dollars.Minus(price.Cost(amount))
		spends[i].Recovered = spends[i].Recovered.Plus(amount)
	}
}

// paidForFills returns the dollars that fills are sure to have paid. Their transaction can also deliver what the wallet is owed
// anyway, and no log says which transfer is a fill's. Each fill makes one, so only that many count, and the smallest first.
func paidForFills(f job.Facts, fills []Fill) verdict.Amount {
	var coinOwed, coinSeen verdict.Amount
	tokenFills := 0
	for _, fill := range fills {
		coinOwed = coinOwed.Plus(fill.Coin)
		if fill.Coin.Sign() == 0 {
			tokenFills++
		}
	}
	var payments []verdict.Amount
	for _, t := range f.Run().Accounts[0].Transfers {
		if t.To != *f.Wallet() || f.IsOurs(t.From) {
			continue
		}
		if t.Asset == verdict.Native {
			coinSeen = coinSeen.Plus(t.Amount)
		} else {
			payments = append(payments, leastWorth(f, t.Token, t.Amount))
		}
	}
	if !f.IsCoinUnseen() {
		coinOwed = coinOwed.Min(coinSeen)
	}
	dollars := leastWorth(f, f.Network.NativeToken(), coinOwed)
	slices.SortFunc(payments, verdict.Amount.Cmp)
	for _, payment := range payments[:min(len(payments), tokenFills)] {
		dollars = dollars.Plus(payment)
	}
	return dollars
}

// leastWorth returns the dollars that an amount counts for when it arrives.
func leastWorth(f job.Facts, token verdict.Token, amount verdict.Amount) verdict.Amount {
	price, isPriced := f.PriceOf(token)
	if !isPriced || price.UpperBound {
		return verdict.Amount{}
	}
	return price.Value(amount)
}

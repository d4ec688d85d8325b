package rules

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

const (
	priceUnavailable  code = "price-unavailable"
	recipientNewLarge code = "recipient-new-large"
)

// DollarCount is what the ledger holds against an account's limit in dollars once the request is in it.
type DollarCount struct {
	// Day and Week are what was lost in those times, and all that is reserved.
	Day, Week verdict.Amount
	Reserved  verdict.Amount
	// These are like the FreedAt of a Count.
	DayFreedAt, WeekFreedAt func(verdict.Amount) time.Time
}

// addsLoss reports whether a spend can lose something that was not held to the budget when a verdict or an allowance reserved it.
func addsLoss(in Input, spend Spend) bool {
	return spend.Loss().Sign() > 0 && (spend.LossRises || in.Cover == nil && !spend.Prepaid)
}

// passedDollarLimits names every limit in dollars that each account passes. A request that loses nothing passes none.
func passedDollarLimits(in Input) (found findings) {
	for _, account := range slices.SortedFunc(maps.Keys(in.Dollars), common.Address.Cmp) {
		if loss, adds := dollarLoss(in, account); adds {
			found = append(found, overDollarLimit(in, account, loss)...)
		}
	}
	return found
}

// dollarLoss returns the dollars that a request can lose an account, and whether any of that is still to be held to its limit.
func dollarLoss(in Input, account common.Address) (loss verdict.Amount, adds bool) {
	for _, spend := range in.Spends {
		if spend.Account == account && spend.Price.USD != "" {
			loss = loss.Plus(spend.Price.Cost(spend.Loss()))
			adds = adds || addsLoss(in, spend)
		}
	}
	return loss, adds
}

func overDollarLimit(in Input, account common.Address, loss verdict.Amount) (found findings) {
	limit, _ := in.Policy.DollarLimitOn(account)
	count := in.Dollars[account]
	loses := in.Name(account) + " could lose"
	reserved := ""
	if earlier := count.Reserved.Minus(loss); earlier.Sign() > 0 {
		reserved = fmt.Sprintf(" Of that, %s is reserved for earlier requests.", verdict.Dollars(earlier))
	}
	if exceeds(count.Day, limit.HardCap, verdict.Dollar) {
		return findings{spendLimit.reject("With this, %s %s within 24 hours, over its hard cap of $%s.%s",
			loses, verdict.Dollars(count.Day), limit.HardCap, reserved)}
	}
	if exceeds(loss, limit.PerRequest, verdict.Dollar) {
		found = append(found, spendLimit.review("%s %s at once, over its limit of $%s for one request.",
			loses, verdict.Dollars(loss), limit.PerRequest))
	}
	if exceeds(count.Day, limit.PerDay, verdict.Dollar) {
		found = append(found, spendLimit.review("With this, %s %s within 24 hours, over its limit of $%s.%s",
			loses, verdict.Dollars(count.Day), limit.PerDay, reserved))
	}
	if exceeds(count.Week, limit.PerWeek, verdict.Dollar) {
		found = append(found, spendLimit.review("With this, %s %s within 7 days, over its limit of $%s.%s",
			loses, verdict.Dollars(count.Week), limit.PerWeek, reserved))
	}
	return found
}

// isHeldToDollars reports whether a limit in dollars bounds an account's daily loss of a token, in the default budget's place.
func isHeldToDollars(in Input, account common.Address, token verdict.Token) bool {
	limit, _ := in.Policy.DollarLimitOn(account)
	_, isPriced := in.PriceOf(token)
	return limit.ReplacesDefault() && isPriced
}

// leftOfDollarLimit returns how much more of a token an account's limit in dollars lets it lose today.
// With no price to go by, that is nothing.
func leftOfDollarLimit(in Input, account common.Address, token verdict.Token) (left verdict.Amount, isLimited bool) {
	limit, _ := in.Policy.DollarLimitOn(account)
	count := in.Dollars[account]
	var rooms []verdict.Amount
	for _, line := range []struct {
		bound   verdict.DecimalAmount
		counted verdict.Amount
	}{{limit.PerDay, count.Day}, {limit.HardCap, count.Day}, {limit.PerWeek, count.Week}} {
		if units, isSet := line.bound.Units(verdict.Dollar); isSet {
			rooms = append(rooms, floorOf(units).Minus(line.counted).Max(verdict.Amount{}))
		}
	}
	if len(rooms) == 0 || !in.HasFeed(token) {
		return left, false
	}
	if price, isPriced := in.PriceOf(token); isPriced {
		left = price.Buys(slices.MinFunc(rooms, verdict.Amount.Cmp))
	}
	return left, true
}

// missingPrices finds a feed that a limit in dollars needs, and that gives no price which can be relied on.
func missingPrices(in Input) (found findings) {
	// A request that could not be run has no prices, and another rule stops it.
	if !in.HasDone(job.Simulate) {
		return nil
	}
	for _, spend := range in.Spends {
		if _, isLimited := in.Policy.DollarLimitOn(spend.Account); !isLimited || !addsLoss(in, spend) {
			continue
		}
		for _, token := range append(boughtWith(in, spend), spend.Token) {
			feed, hasFeed := in.Network.PriceFeedOf(token.Asset)
			if _, isPriced := in.PriceOf(token); hasFeed && !isPriced {
				found = append(found, priceUnavailable.review(
					"The usd limit of %s needs the price of %s, but the feed %s gives none: %s; ask again later.",
					in.Name(spend.Account), token.Name(), feed.Address, cmp.Or(in.FeedAnswer(token).Problem, "it does not answer")))
			}
		}
	}
	return found
}

// unpricedLoans finds a loan that would take funds out from under a limit in dollars.
// The token could leave under its default budget, while priced collateral answers for the debt.
func unpricedLoans(in Input) (found findings) {
	for _, loan := range possibleBorrowings(in) {
		_, hasDollarLimit := in.Policy.DollarLimitOn(loan.Borrower)
		assetLimit, _ := in.Policy.LimitOn(in.Network, loan.Borrower, loan.Asset)
		if hasDollarLimit && assetLimit.PerDay == "" && !in.HasFeed(loan.Token) {
			found = append(found, priceUnavailable.review(
				"%s would borrow %s, which has no price, so its usd limit could not count what becomes of the loan.",
				in.Name(loan.Borrower), loan.Name()).WithRemedy(verdict.PriceToken))
		}
	}
	return found
}

// possibleBorrowings returns what a request borrows, and the withdrawals that can take more than a deposit.
func possibleBorrowings(in Input) []job.Borrowing {
	borrowings := slices.Clone(in.Meaning.Borrowings)
	for _, overdraft := range in.Meaning.Overdrafts {
		leavesDebt := func(loan job.LoanHealth) bool {
			return loan.Lender == overdraft.Lender && loan.Borrower == overdraft.Borrower && loan.LeavesDebt()
		}
		if slices.ContainsFunc(in.Run().Loans, leavesDebt) {
			borrowings = append(borrowings, overdraft.Borrowing)
		}
	}
	return borrowings
}

// boughtWith returns what exchanges on this chain get for a spend, if that has a price to set them against.
func boughtWith(in Input, spend Spend) []verdict.Token {
	var tokens []verdict.Token
	for _, exchange := range in.Meaning.Exchanges {
		givesIt := slices.ContainsFunc(exchange.Gives, func(outlay job.Outlay) bool { return outlay.Asset == spend.Asset })
		for _, receipt := range exchange.Gets {
			if givesIt && in.HasFeed(spend.Token) && exchange.Payer == spend.Account && !in.IsAbroad(receipt) {
				tokens = append(tokens, receipt.Token)
			}
		}
	}
	return tokens
}

// largePayment is the most that a wallet with no limit may pay a new recipient without review, in millionths of a dollar.
var largePayment = verdict.AmountOf(1000e6)

// largeFirstPayments finds a large payment to an address that the operator has not named and the wallet has not paid.
func largeFirstPayments(in Input) (found findings) {
	type route struct {
		from, to common.Address
		asset    verdict.Asset
	}
	// A payment that a Safe is told to make, and is seen to make, is listed twice. So the run says how much it is.
	isCounted := map[route]bool{}
	dollars := map[common.Address]verdict.Amount{}
	for _, t := range in.DirectTransfers() {
		paid := route{from: t.From, to: t.To, asset: t.Asset}
		if isCounted[paid] || !in.HasFeed(t.Token) {
			continue
		}
		isCounted[paid] = true
		_, hasAssetLimit := in.Policy.LimitOn(in.Network, t.From, t.Asset)
		_, hasDollarLimit := in.Policy.DollarLimitOn(t.From)
		isFamiliar := in.IsKnown(t.To) || in.Paid[t.To] || in.Network.Can(t.To, chain.TakePayments)
		if in.IsGuarded(t.From) && !hasAssetLimit && !hasDollarLimit && !isFamiliar {
			amount := in.MovedBetween(t.Token, t.From, t.To).Max(t.Amount)
			// A stale price is good enough to tell that a payment is large.
			dollars[t.To] = dollars[t.To].Plus(in.FeedAnswer(t.Token).Value(amount))
		}
	}
	for _, recipient := range slices.SortedFunc(maps.Keys(dollars), common.Address.Cmp) {
		if dollars[recipient].Cmp(largePayment) > 0 {
			found = append(found, recipientNewLarge.review(
				"About %s would go to %s, which has not been paid before, and no limit covers that; check the recipient.",
				verdict.Dollars(dollars[recipient]), in.Name(recipient)).WithTrustIn(verdict.TrustPayee, &recipient))
		}
	}
	return found
}

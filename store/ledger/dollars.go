package ledger

import (
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/verdict"
)

// Week is the longest time for which a loss counts.
const Week = 7 * Day

// Period is the time over which a budget in dollars adds up.
type Period string

// The periods. Their letters are part of the file format.
const (
	Daily  Period = "d"
	Weekly Period = "w"
)

// Losses is what an account has lost and can still lose of its priced assets, in dollars, on all chains.
type Losses struct {
	// Day and Week are what was lost in those times, at the prices when it was.
	Day, Week verdict.Amount
	// Reserved is what can still be lost, at the last price that was noted for each asset.
	Reserved verdict.Amount
}

// Losses adds up an account's losses. Like Usage, it first drops the spending that no longer counts.
func (l *Ledger) Losses(account common.Address) Losses {
	losses := Losses{
		Day:  l.Usage(Budget{Account: account, Dollars: Daily}).Spent,
		Week: l.Usage(Budget{Account: account, Dollars: Weekly}).Spent,
	}
	for _, usage := range l.Budgets(account) {
		losses.Reserved = losses.Reserved.Plus(usage.Price.Cost(usage.Reserved.Minus(usage.ReservedRecovered)))
	}
	return losses
}

// NotePrice keeps the price at which a budget's holds are valued from now on.
// One that cannot be relied on, or is older than the last, is better than none but never lowers that.
func (l *Ledger) NotePrice(budget Budget, price verdict.Price) {
	description := Description{Budget: budget}
	l.get(descriptionKey(budget), &description)
	anyAmount := verdict.AmountOf(1e18)
	isLower := price.Cost(anyAmount).Cmp(description.Price.Cost(anyAmount)) < 0
	isDoubtful := price.Problem != "" || price.UpdatedAt.Before(description.Price.UpdatedAt)
	if price.USD == "" || isDoubtful && isLower {
		return
	}
	description.Price = price
	l.Describe(description)
}

// spendDollars counts the loss in a hold that has left towards one of its account's budgets in dollars.
func (l *Ledger) spendDollars(entry *journalEntry, hold Hold, period Period, until time.Time) {
	var description Description
	takesNothing := hold.Kind == Inflow || hold.Kind == Bought || hold.Kind == Wrapped
	if takesNothing || !l.get(descriptionKey(hold.Budget), &description) {
		return
	}
	dollars := description.Price.Cost(hold.loss())
	if dollars.Sign() > 0 {
		l.spendOnEvidence(entry, Hold{Budget: Budget{Account: hold.Account, Dollars: period}, Amount: dollars}, until)
	}
}

// carryIntoWeek is called when holds stop standing in for what may have left unseen. A weekly budget must still count that.
func (l *Ledger) carryIntoWeek(entry *journalEntry, holds []Hold, latestUse time.Time) {
	for _, hold := range holds {
		l.spendDollars(entry, hold, Weekly, latestUse.Add(Week))
	}
}

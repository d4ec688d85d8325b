package sign

import (
	"fmt"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/pipeline/rules"
	"github.com/clearwatch/clearwatch/store/ledger"
	"github.com/clearwatch/clearwatch/verdict"
)

// countDollars tells the rules what each account with a limit in dollars has lost, now that the request is in the ledger.
func (j *judgement) countDollars() {
	j.in.Dollars = map[common.Address]rules.DollarCount{}
	for _, spend := range j.in.Spends {
		j.countDollarsOf(spend.Account)
		for _, funder := range spend.Funders {
			j.countDollarsOf(funder.Account)
		}
	}
}

func (j *judgement) countDollarsOf(account common.Address) {
	_, isCounted := j.in.Dollars[account]
	_, isLimited := j.in.Policy.DollarLimitOn(account)
	if isCounted || !isLimited {
		return
	}
	losses := j.book.Losses(account)
	j.in.Dollars[account] = rules.DollarCount{
		Day: losses.Day.Plus(losses.Reserved), Week: losses.Week.Plus(losses.Reserved), Reserved: losses.Reserved,
		DayFreedAt:  j.freedAt(ledger.Budget{Account: account, Dollars: ledger.Daily}),
		WeekFreedAt: j.freedAt(ledger.Budget{Account: account, Dollars: ledger.Weekly}),
	}
}

// worthInWords returns what a summary says of the dollars that can leave the operator's accounts.
// It is empty unless all of that has a price, since a part could pass for the whole.
func worthInWords(in rules.Input) string {
	var leaves, lost verdict.Amount
	for _, spend := range in.Spends {
		price, isPriced := in.PriceOf(spend.Token)
		_, isShare := in.Run().Backings[spend.Asset]
		switch {
		case isShare && isPriced:
			// The asset behind it is a spend too, which has the amount but not the loss.
			lost = lost.Plus(price.Cost(spend.Loss()))
		case isPriced:
			leaves = leaves.Plus(price.Cost(spend.Amount))
			lost = lost.Plus(price.Cost(spend.Loss()))
		case !isShare:
			return ""
		}
	}
	switch {
	case leaves.Sign() == 0:
		return ""
	case lost.Cmp(leaves) >= 0:
		return fmt.Sprintf(" (about %s)", verdict.Dollars(lost))
	case lost.Sign() == 0:
		return fmt.Sprintf(" (about %s, none of it lost)", verdict.Dollars(leaves))
	default:
		return fmt.Sprintf(" (about %s, for a loss of at most %s)", verdict.Dollars(leaves), verdict.Dollars(lost))
	}
}

package ledger

import (
	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/verdict"
)

// Budget names what one account may lose of one asset on one chain. How much that may be is the policy's to say.
type Budget struct {
	Account common.Address `json:"account"`
	ChainID uint64         `json:"chainId"`
	Asset   verdict.Asset  `json:"asset"`
	// Fees is set for the coin that is paid in fees, which has a budget of its own.
	Fees bool `json:"fees,omitzero"`
	// Dollars is set for what was lost of all priced assets on all chains. Such a budget has no chain and no asset.
	Dollars Period `json:"dollars,omitempty"`
}

// Description is what the last booking knew of a budget, so that showing it needs no node.
type Description struct {
	Budget Budget         `json:"budget"`
	Token  verdict.Token  `json:"token"`
	Base   verdict.Amount `json:"base"` // the holdings that a default budget is a share of
	// Price is the last that was noted. It is the zero value, which makes everything free, for an asset that has had none.
	Price verdict.Price `json:"price,omitzero"`
}

// Taken is the amounts that count against a budget.
type Taken struct {
	// Spent is what has left in the last Day.
	Spent verdict.Amount
	// Reserved is what can still leave.
	Reserved verdict.Amount
	// These are the parts of Spent and Reserved that are no loss.
	SpentRecovered, ReservedRecovered verdict.Amount
}

// Plus adds up each of the amounts.
func (t Taken) Plus(other Taken) Taken {
	return Taken{
		Spent: t.Spent.Plus(other.Spent), SpentRecovered: t.SpentRecovered.Plus(other.SpentRecovered),
		Reserved: t.Reserved.Plus(other.Reserved), ReservedRecovered: t.ReservedRecovered.Plus(other.ReservedRecovered),
	}
}

// Usage is how much of a budget is taken.
type Usage struct {
	Description
	Taken
	// Wrapped is the part of the coin's budget that its wrapped form may have taken.
	Wrapped Taken
	// Bought is what has come in the last Day for a price that was counted as lost.
	Bought verdict.Amount
	// Draws and Debts are how many holds of those kinds are reserved.
	Draws, Debts verdict.Amount
	// Allowances is the part of Reserved that spenders can take, by spender.
	Allowances map[common.Address]verdict.Amount
	// Inflows is what has come in the last Day, or can still come, from each other account of the operator's.
	Inflows map[common.Address]verdict.Amount
}

// Counted is all that counts against the budget.
func (u Usage) Counted() verdict.Amount {
	return u.Spent.Plus(u.Reserved)
}

// Exchanged is the part of Counted that is no loss, because its worth comes back or it stays the account's.
func (u Usage) Exchanged() verdict.Amount {
	return u.SpentRecovered.Plus(u.ReservedRecovered)
}

// Lost is the part of Counted that is a loss.
func (u Usage) Lost() verdict.Amount {
	return u.Counted().Minus(u.Exchanged())
}

// Describe notes a budget's token, and what its account holds.
func (l *Ledger) Describe(description Description) {
	l.put(descriptionKey(description.Budget), &description)
}

// Usage returns how much of a budget is taken now. It first drops, in the change set, the spending that no longer counts.
func (l *Ledger) Usage(budget Budget) Usage {
	l.forgetOldSpending(budget)
	usage := Usage{
		Description: Description{Budget: budget},
		Allowances:  map[common.Address]verdict.Amount{},
		Inflows:     map[common.Address]verdict.Amount{},
	}
	l.get(descriptionKey(budget), &usage.Description)
	// A spender's allowance and the pulls through it count as the larger of the two.
	throughSpender := map[common.Address]verdict.Amount{}
	lostThroughSpender := map[common.Address]verdict.Amount{}
	for key := range l.keys(totalsPrefix(budget)) {
		var line total
		l.get(key, &line)
		switch line.Kind {
		case Outflow:
			usage.Spent = line.Spent
			usage.SpentRecovered = line.SpentRecovered
		case Bought:
			usage.Bought = line.Spent
		case Draw:
			usage.Draws = line.Reserved
		case Debt:
			usage.Debts = line.Reserved
		case Inflow:
			usage.Inflows[line.Party] = line.Spent.Plus(line.Reserved)
		case Allowance:
			usage.Allowances[line.Party] = line.Reserved
			// The coin itself has no allowances.
			if budget.Asset == verdict.Native {
				usage.Wrapped.Reserved = usage.Wrapped.Reserved.Plus(line.Reserved)
			}
		case Wrapped:
			usage.Wrapped = usage.Wrapped.Plus(Taken{
				Spent: line.Spent, SpentRecovered: line.SpentRecovered, Reserved: line.Reserved, ReservedRecovered: line.ReservedRecovered,
			})
		}
		if line.Kind == Outflow || line.Kind == Backing {
			usage.Reserved = usage.Reserved.Plus(line.Reserved)
			usage.ReservedRecovered = usage.ReservedRecovered.Plus(line.ReservedRecovered)
		}
		if line.Kind == Allowance || line.Kind == Pull {
			throughSpender[line.Party] = throughSpender[line.Party].Max(line.Reserved)
			lostThroughSpender[line.Party] = lostThroughSpender[line.Party].Max(line.Reserved.Minus(line.ReservedRecovered))
		}
	}
	for spender, amount := range throughSpender {
		usage.ReservedRecovered = usage.ReservedRecovered.Plus(amount.Minus(lostThroughSpender[spender]))
		usage.Reserved = usage.Reserved.Plus(amount)
	}
	return usage
}

// Budgets returns the usage of each described budget of an account against which something counts.
func (l *Ledger) Budgets(account common.Address) []Usage {
	var (
		usages []Usage
		last   Key
	)
	// Only a budget that is in use has totals, and those lie together.
	for key := range l.keys(accountTotalsPrefix(account)) {
		described := descriptionKeyOfTotal(key)
		var description Description
		if described == last || !l.get(described, &description) {
			continue
		}
		last = described
		usage := l.Usage(description.Budget)
		if usage.Counted().Sign() > 0 {
			usages = append(usages, usage)
		}
	}
	return usages
}

// LargestReserver returns the id of a verdict in the reservation that holds the most of a budget, or "" if there is none.
// It tells the operator what to revoke, so it leaves out standing allowances. It looks only at the account's first reservations.
func (l *Ledger) LargestReserver(budget Budget) string {
	const maxExamined = 100
	var (
		largest       *Reservation
		largestAmount verdict.Amount
	)
	for _, r := range l.accountReservations(budget.ChainID, budget.Account, maxExamined) {
		for _, hold := range r.Holds {
			if hold.Budget == budget && !r.Standing && hold.Amount.Cmp(largestAmount) > 0 {
				largest = r
				largestAmount = hold.Amount
			}
		}
	}
	if largest == nil {
		return ""
	}
	for member := range l.members(largest.Key) {
		return member.ID
	}
	return ""
}

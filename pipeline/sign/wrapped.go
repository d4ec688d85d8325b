package sign

import (
	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/pipeline/cost"
	"github.com/clearwatch/clearwatch/store/ledger"
	"github.com/clearwatch/clearwatch/verdict"
)

// The wrapped coin is booked under the coin unless it has a limit of its own. That can differ between two wallets, and can
// change with a reload. So whoever reads a budget of either must allow for what was booked under the other.

// usageIn returns how much of a budget is taken, whichever budget its wrapped coin was booked under.
func (j *judgement) usageIn(book *ledger.Ledger, budget ledger.Budget) ledger.Usage {
	usage := book.Usage(budget)
	if !j.isOfCoin(budget) {
		return usage
	}
	wrapped := j.in.Network.WrappedCoin()
	if wrapped == verdict.Native {
		return usage
	}
	otherForm := verdict.Native
	if budget.Asset == verdict.Native {
		otherForm = wrapped
	}
	other := book.Usage(j.budgetOf(budget.Account, otherForm))
	isShared := j.in.Policy.BudgetFor(j.in.Network, budget.Account, wrapped) == verdict.Native
	switch {
	case budget.Asset == wrapped:
		usage.Taken = usage.Plus(other.Wrapped)
	case isShared:
		usage.Taken = usage.Plus(other.Taken)
	}
	// Wrapping is free, so what a funder has sent in one form can leave in the other.
	for funder, amount := range other.Inflows {
		usage.Inflows[funder] = usage.Inflows[funder].Plus(amount)
	}
	return usage
}

// isOfCoin reports whether a budget is that of the coin of the job's chain, in either form. The budget for fees is not.
func (j *judgement) isOfCoin(budget ledger.Budget) bool {
	return budget.ChainID == j.in.Network.ID && !budget.Fees && j.in.Network.Unwrapped(budget.Asset) == verdict.Native
}

// usageOfFunder returns the usage of the budget that a funder has for an asset, which another account books under a given budget.
func (j *judgement) usageOfFunder(funder common.Address, asset verdict.Asset, budget ledger.Budget) ledger.Usage {
	budget.Account = funder
	if j.isOfCoin(budget) {
		budget.Asset = j.in.Policy.BudgetFor(j.in.Network, funder, asset)
	}
	return j.usageIn(j.book, budget)
}

// wrappedHolds marks what leaves of a spend's holds as wrapped coin, if it has any and is booked under the coin.
func wrappedHolds(spend cost.Spend, holds []ledger.Hold) []ledger.Hold {
	if !spend.HasWrapped {
		return nil
	}
	return ledger.AsWrapped(holds)
}

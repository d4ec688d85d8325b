package rules

import (
	"cmp"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/verdict"
)

// This file says how much room the limits leave, by the same sums with which the rules hold a request to them.
// Its Input has no request: each Spend is of nothing, so its Count is what the ledger holds now.

// Taken is how much of a budget is taken, in base units.
type Taken struct {
	Spent, Reserved verdict.Amount
	// FreedAt is like that of a Count. It is nil if nothing can be dated.
	FreedAt func(verdict.Amount) time.Time
}

// bounds are the limits that the policy writes for one period.
type bounds struct{ soft, hard, perRequest verdict.DecimalAmount }

// AssetBudgets returns the budgets that a payment of a spend's asset must fit, apart from those in dollars and for fees.
func AssetBudgets(in Input, spend Spend) []verdict.Budget {
	limit, _ := in.Policy.LimitOn(in.Network, spend.Account, spend.Asset)
	template := verdict.Budget{
		Wallet: spend.Account, ChainID: in.Network.ID, Chain: in.Network.Name,
		Asset: spend.Asset.ID(), Kind: verdict.AssetLimit, Period: verdict.PerDay,
	}
	taken := Taken{Spent: spend.Counted.Minus(spend.Reserved), Reserved: spend.Reserved, FreedAt: spend.FreedAt}
	written := bounds{soft: limit.PerDay, hard: limit.HardCap, perRequest: limit.PerRequest}
	budgets := writtenBudget(in.Policy, template, spend.Token, written, taken)
	if HasDefaultBudget(in, spend) && spend.TokenID == nil {
		budgets = append(budgets, newBudgetCheck(in, spend).roomByDefault(template))
	}
	return budgets
}

func (c budgetCheck) roomByDefault(template verdict.Budget) verdict.Budget {
	template.Kind = verdict.DefaultLimit
	template.OnlyNoted = isMadeNote(c.in.Policy, template.Kind)
	budget := c.defaultBudget()
	spent := c.spend.Counted.Minus(c.spend.Reserved).Minus(c.spend.Gone)
	taken := Taken{Spent: spent, Reserved: budget.lost.Minus(spent), FreedAt: c.defaultFreedAt()}
	return filled(template, c.spend.Token, budget.most().Max(verdict.Amount{}), taken)
}

// FeeBudgets returns a wallet's daily budget for fees on the chain.
func FeeBudgets(in Input, wallet common.Address, taken Taken) []verdict.Budget {
	caps := in.Policy.FeeCapOn(in.Network)
	template := verdict.Budget{
		Wallet: wallet, ChainID: in.Network.ID, Chain: in.Network.Name,
		Asset: verdict.FeesAsset, Kind: verdict.FeeLimit, Period: verdict.PerDay,
	}
	return writtenBudget(in.Policy, template, in.Network.NativeToken(), bounds{soft: caps.Daily(), perRequest: caps.Max}, taken)
}

// DollarBudgets returns a wallet's budgets in dollars, for the day and for the week.
func DollarBudgets(current *policy.Policy, wallet common.Address, count DollarCount) []verdict.Budget {
	limit, _ := current.DollarLimitOn(wallet)
	template := verdict.Budget{Wallet: wallet, Asset: verdict.DollarsAsset, Kind: verdict.DollarLimit, Period: verdict.PerDay}
	day := Taken{Spent: count.Day.Minus(count.Reserved), Reserved: count.Reserved, FreedAt: count.DayFreedAt}
	daily := bounds{soft: limit.PerDay, hard: limit.HardCap, perRequest: limit.PerRequest}
	budgets := writtenBudget(current, template, verdict.Dollar, daily, day)

	template.Period = verdict.PerWeek
	week := Taken{Spent: count.Week.Minus(count.Reserved), Reserved: count.Reserved, FreedAt: count.WeekFreedAt}
	return append(budgets, writtenBudget(current, template, verdict.Dollar, bounds{soft: limit.PerWeek}, week)...)
}

// writtenBudget returns the tighter of a limit and its hard cap, or else the limit on one request, or nothing.
// A bound on a token that tells no decimals cannot be kept, and so leaves no room.
func writtenBudget(current *policy.Policy, budget verdict.Budget, unit verdict.Token, written bounds, taken Taken) []verdict.Budget {
	bound := cmp.Or(written.soft, written.hard)
	if bound == "" {
		bound = written.perRequest
		budget.Period = verdict.PerRequest
		taken = Taken{}
	}
	if bound == "" {
		return nil
	}
	var limit verdict.Amount
	if units, isKnown := bound.Units(unit); isKnown {
		limit = floorOf(units)
	}
	if units, isSet := written.hard.Units(unit); isSet && floorOf(units).Cmp(limit) <= 0 {
		limit = floorOf(units)
	} else {
		budget.OnlyNoted = isMadeNote(current, budget.Kind)
	}
	budget.HardCap = written.hard
	budget.PerRequest = written.perRequest
	return []verdict.Budget{filled(budget, unit, limit, taken)}
}

// filled gives a budget its amounts.
func filled(budget verdict.Budget, unit verdict.Token, limit verdict.Amount, taken Taken) verdict.Budget {
	room := limit.Minus(taken.Spent).Minus(taken.Reserved)
	budget.Unit = unit.Unit()
	budget.Limit = unit.Whole(limit)
	budget.Spent = unit.Whole(taken.Spent)
	budget.Reserved = unit.Whole(taken.Reserved)
	budget.Left = unit.Whole(room.Max(verdict.Amount{}))
	if taken.FreedAt != nil && limit.Sign() > 0 {
		// A budget that is overdrawn has room again only once the excess has gone.
		excess := room.Neg().Max(verdict.Amount{})
		budget.FreesAt = taken.FreedAt(excess.Plus(verdict.AmountOf(1)))
	}
	return budget
}

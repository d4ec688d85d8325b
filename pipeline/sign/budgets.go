package sign

import (
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/pipeline/cost"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/pipeline/rules"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/store/ledger"
	"github.com/clearwatch/clearwatch/verdict"
)

// Budgets reads the budgets by the same sums with which requests are held to them.
type Budgets struct{}

// OnChain returns a wallet's budgets on one chain, counted as the next request would be. The facts need no more than prices.
func (Budgets) OnChain(view store.View, facts job.Facts, now time.Time, wallet common.Address, held []cost.Held) ([]verdict.Budget, error) {
	j := &judgement{view: view, in: rules.Input{Facts: facts, Now: now}, book: view.Ledger(now)}
	for _, holding := range held {
		usage := j.usageIn(j.book, j.budgetOf(wallet, holding.Asset))
		nothing := cost.Spend{Account: wallet, Budget: holding.Asset, Token: holding.Token, Balance: holding.Balance}
		if holding.Balance == nil {
			nothing.Balance = new(usage.Base.Minus(usage.Spent).Max(verdict.Amount{}))
		}
		if holding.Balance == nil && usage.Price.USD != "" {
			j.in.Prices = append(j.in.Prices, usage.Price)
		}
		j.in.Spends = append(j.in.Spends, j.countSpend(nothing, usage))
	}
	j.countDollars()
	j.countOrigins()

	var budgets []verdict.Budget
	for i, spend := range j.in.Spends {
		for _, budget := range rules.AssetBudgets(j.in, spend) {
			budget.Estimated = budget.Kind == verdict.DefaultLimit && held[i].Balance == nil
			isAboutNothing := budget.Kind == verdict.DefaultLimit && spend.Balance.IsZero() && spend.Counted.IsZero()
			if !isAboutNothing {
				budgets = append(budgets, budget)
			}
		}
	}
	fees := j.book.Usage(ledger.Budget{Account: wallet, ChainID: facts.Network.ID, Fees: true})
	taken := rules.Taken{Spent: fees.Spent, Reserved: fees.Reserved, FreedAt: j.freedAt(fees.Budget)}
	return append(budgets, rules.FeeBudgets(j.in, wallet, taken)...), j.book.Err()
}

// InDollars returns a wallet's budgets in dollars, which cover all chains.
func (Budgets) InDollars(view store.View, current *policy.Policy, now time.Time, wallet common.Address) ([]verdict.Budget, error) {
	in := rules.Input{Facts: job.Facts{Policy: current}, Now: now}
	in.Dollars = map[common.Address]rules.DollarCount{}
	j := &judgement{view: view, in: in, book: view.Ledger(now)}
	j.countDollarsOf(wallet)
	return rules.DollarBudgets(current, wallet, in.Dollars[wallet]), j.book.Err()
}

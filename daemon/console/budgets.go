package console

import (
	"context"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/guard"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/verdict"
)

// nodeWait is short, since the overview is where the operator learns that a node is down.
const nodeWait = time.Second

// account is a wallet or a Safe, with its budgets and what has really left it.
type account struct {
	policy.Party
	Budgets []budget
	// Outflows are those of the last 24 hours. They take in what no budget counts, such as a move to another of the wallets.
	Outflows []verdict.SpendingRow
	// WatchedSince is set if the block watcher has not followed it for all of that time.
	WatchedSince time.Time
	IsUnwatched  bool
}

// budget is one that the overview shows.
type budget struct{ verdict.Budget }

// accounts describes some of the operator's wallets, and reads nothing of the others.
func (c *Console) accounts(ctx context.Context, wallets policy.Parties) ([]account, error) {
	var scope guard.Scope
	for _, party := range wallets {
		scope.Wallets = append(scope.Wallets, party.Address)
	}
	ctx = guard.WithScope(ctx, scope)
	budgets, err := c.Service.BudgetRows(ctx, nil, nodeWait)
	if err != nil {
		return nil, err
	}
	now := c.Service.Now()
	spending, err := c.Service.Spending(ctx, verdict.SpendingFilter{Since: now.Add(-day), By: []verdict.Grouping{verdict.ByWallet}})
	if err != nil {
		return nil, err
	}
	var accounts []account
	for _, party := range wallets {
		shown := account{Party: party}
		shown.addBudgets(budgets.Items)
		shown.addOutflows(spending, now)
		accounts = append(accounts, shown)
	}
	return accounts, nil
}

func (a *account) addBudgets(rows []verdict.Budget) {
	for _, row := range rows {
		isOnItsChain := row.ChainID == 0 || a.On(row.ChainID)
		// Every wallet has default budgets and one for fees on every chain, so only those in use are worth the room.
		isWritten := row.Kind == verdict.AssetLimit || row.Kind == verdict.DollarLimit
		isInUse := row.Spent != "0" || row.Reserved != "0"
		if row.Wallet == a.Address && isOnItsChain && (isWritten || isInUse && !hasTighter(rows, row)) {
			a.Budgets = append(a.Budgets, budget{row})
		}
	}
}

// hasTighter reports whether another budget on the same asset, such as a hard cap, leaves less. The row would then look too calm.
func hasTighter(rows []verdict.Budget, row verdict.Budget) bool {
	return slices.ContainsFunc(rows, func(other verdict.Budget) bool {
		isOnSame := other.Wallet == row.Wallet && other.ChainID == row.ChainID && other.Asset == row.Asset && other.Period == row.Period
		return isOnSame && other.Left.Float() < row.Left.Float()
	})
}

func (a *account) addOutflows(spending verdict.Spending, now time.Time) {
	for _, row := range spending.Items {
		if *row.Wallet == a.Address && a.On(row.ChainID) && row.Out != "0" {
			a.Outflows = append(a.Outflows, row)
		}
	}
	for _, period := range spending.Unwatched {
		if period.Wallet == a.Address && a.On(period.ChainID) && period.To.After(a.WatchedSince) {
			a.WatchedSince = period.To
			a.IsUnwatched = !period.To.Before(now.Truncate(time.Second))
		}
	}
}

// Words puts one of the budget's amounts into words.
func (b budget) Words(amount verdict.DecimalAmount) string {
	if b.Kind == verdict.DollarLimit {
		return amount.InDollars()
	}
	return shortenFractions(string(amount)) + " " + b.Unit
}

// Percent is how much of a bound is taken. It is at most 1,000, and 100 for a bound of nothing.
func (b budget) Percent(bound verdict.DecimalAmount) int {
	if bound.Float() == 0 {
		return 100
	}
	return int(min((b.Spent.Float()+b.Reserved.Float())/bound.Float(), 10) * 100)
}

// HasHigherCap reports whether approvals can go on past the limit, up to a hard cap.
func (b budget) HasHigherCap() bool { return b.HardCap.Float() > b.Limit.Float() }

// budgetChange is what an approval would do to one limit, as that stands now.
type budgetChange struct {
	verdict.BudgetAfter
	Before, After verdict.Amount
}

// Words puts one of the change's amounts into words.
func (b budgetChange) Words(amount verdict.Amount) string {
	if b.Token == nil {
		return verdict.Dollars(amount)
	}
	return shortenFractions(b.Token.Quantity(amount))
}

// Over is by how much the limit would be passed, or zero.
func (b budgetChange) Over() verdict.Amount { return b.After.Minus(b.Limit).Max(verdict.Amount{}) }

// budgetChanges goes by the ledger and not by the review, since other requests may have been approved since that was signed.
func (c *Console) budgetChanges(ctx context.Context, review *verdict.Verdict) ([]budgetChange, error) {
	present := map[common.Address][]verdict.Budget{}
	var changes []budgetChange
	for _, then := range review.BudgetsAfter {
		if _, isRead := present[then.Wallet]; !isRead && c.Service.Policy().Wallets.HasOnAnyChain(then.Wallet) {
			budgets, err := c.Service.BudgetRows(ctx, &then.Wallet, nodeWait)
			if err != nil {
				return nil, err
			}
			present[then.Wallet] = budgets.Items
		}
		change := budgetChange{BudgetAfter: then, Before: then.Limit.Minus(then.Left).Minus(then.Needed)}
		isSame := func(now verdict.Budget) bool { return isSameBudget(now, then, review.ChainID) }
		if i := slices.IndexFunc(present[then.Wallet], isSame); i >= 0 {
			change.update(present[then.Wallet][i])
		}
		change.After = change.Before.Plus(then.Needed)
		// Every transaction takes a little of the budget for fees, which is news only once that runs out.
		if then.Kind != verdict.FeeLimit || change.Over().Sign() > 0 {
			changes = append(changes, change)
		}
	}
	return changes, nil
}

func isSameBudget(now verdict.Budget, then verdict.BudgetAfter, chainID uint64) bool {
	if now.Kind != then.Kind || now.Period != then.Period {
		return false
	}
	isOfAsset := then.Kind == verdict.FeeLimit || now.Asset == then.Token.Asset.ID()
	return then.Kind == verdict.DollarLimit || now.ChainID == chainID && isOfAsset
}

// update takes what is used, and the limit, from the budget as it is now.
func (b *budgetChange) update(now verdict.Budget) {
	unit := verdict.Dollar
	if b.Token != nil {
		unit = *b.Token
	}
	limit := now.Limit
	if b.Hard {
		limit = now.HardCap
	}
	if _, isKnown := limit.Units(unit); isKnown {
		b.Limit = limit.BaseUnits(unit)
		b.Before = now.Spent.BaseUnits(unit).Plus(now.Reserved.BaseUnits(unit))
	}
}

package console

import (
	"context"
	"time"

	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/verdict"
)

// nodeWait is short, since the overview is where the operator learns that a node is down.
const nodeWait = time.Second

// account is a wallet or a Safe, and its budgets.
type account struct {
	policy.Party
	Budgets []budget
}

// budget is one that the overview shows.
type budget struct{ verdict.Budget }

func (c *Console) accounts(ctx context.Context) ([]account, error) {
	budgets, err := c.Service.BudgetRows(ctx, nil, nodeWait)
	if err != nil {
		return nil, err
	}
	var accounts []account
	for _, party := range c.Service.Policy().Wallets {
		shown := account{Party: party}
		for _, row := range budgets.Items {
			isOnItsChain := row.ChainID == 0 || party.On(row.ChainID)
			// Every wallet has default budgets and one for fees on every chain, so only those in use are worth the room.
			isWritten := row.Kind == verdict.AssetLimit || row.Kind == verdict.DollarLimit
			if row.Wallet == party.Address && isOnItsChain && (isWritten || row.Spent != "0" || row.Reserved != "0") {
				shown.Budgets = append(shown.Budgets, budget{row})
			}
		}
		accounts = append(accounts, shown)
	}
	return accounts, nil
}

// Words puts one of the budget's amounts into words.
func (b budget) Words(amount verdict.DecimalAmount) string {
	if b.Kind == verdict.DollarLimit {
		return amount.InDollars()
	}
	return string(amount) + " " + b.Unit
}

// Percent is how much of the limit is taken. It is at most 1,000, and 100 for a limit of nothing.
func (b budget) Percent() int {
	limit := b.Limit.Float()
	if limit == 0 {
		return 100
	}
	return int(min((b.Spent.Float()+b.Reserved.Float())/limit, 10) * 100)
}

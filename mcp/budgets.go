package mcp

import (
	"context"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/guard"
	"github.com/clearwatch/clearwatch/internal/request"
)

func (g Guard) getBudgets(ctx context.Context, input json.RawMessage) (json.RawMessage, error) {
	wallet, err := request.ParseWalletQuery(input, g.Service.Context(ctx))
	if err != nil {
		return nil, err
	}
	budgets, err := g.Service.BudgetRows(ctx, wallet, guard.NodeWait)
	if err != nil {
		return nil, err
	}
	return json.Marshal(budgets)
}

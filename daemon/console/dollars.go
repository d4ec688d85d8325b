package console

import (
	"cmp"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/verdict"
)

// dollarBudgets returns what a wallet has lost in dollars: in the day, and in the week if that has a limit.
func (c *Console) dollarBudgets(current *policy.Policy, wallet policy.Party) ([]budget, error) {
	losses, err := c.Service.Losses(wallet.Address)
	if err != nil {
		return nil, err
	}
	limit, isLimited := current.DollarLimitOn(wallet.Address)
	var budgets []budget
	if day := losses.Day.Plus(losses.Reserved); isLimited || day.Sign() > 0 {
		budgets = append(budgets, dollarBudget(day, cmp.Or(limit.PerDay, limit.HardCap), "a day"))
	}
	if limit.PerWeek != "" {
		budgets = append(budgets, dollarBudget(losses.Week.Plus(losses.Reserved), limit.PerWeek, "a week"))
	}
	return budgets, nil
}

func dollarBudget(used verdict.Amount, bound verdict.DecimalAmount, period string) budget {
	shown := budget{Chain: "all chains, in " + period, Used: verdict.Dollars(used)}
	if units, isSet := bound.Units(verdict.Dollar); isSet {
		shown.Limit = "$" + string(bound)
		shown.Percent = percentOf(used.Rat(), units)
	}
	return shown
}

// worthOf puts a change into dollars, by the prices in a verdict's evidence. It gives "" if there is none to rely on.
func worthOf(network *chain.Network, prices []verdict.Price, change verdict.AssetChange) string {
	if network == nil {
		return ""
	}
	for _, price := range prices {
		if price.ChainID == 0 && price.Asset == network.Unwrapped(change.Asset) && price.Problem == "" {
			return verdict.Dollars(price.Value(change.Delta.Abs()))
		}
	}
	return ""
}

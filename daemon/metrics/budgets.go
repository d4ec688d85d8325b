package metrics

import (
	"cmp"
	"context"

	"github.com/ethereum/go-ethereum/common"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/clearwatch/clearwatch/verdict"
)

var budgetLabels = []string{"wallet", "chain", "asset", "kind", "period"}

var (
	budgetLimit    = gauge("budget_limit", "A budget's limit, in whole tokens or dollars.", budgetLabels...)
	budgetSpent    = gauge("budget_spent", "What has left, and still counts against it.", budgetLabels...)
	budgetReserved = gauge("budget_reserved", "What can still leave.", budgetLabels...)
	budgetLeft     = gauge("budget_left", "What a further request can take of it.", budgetLabels...)
)

// budgetCollector collects the budgets that the caller of one scrape may see.
type budgetCollector struct {
	metrics *Metrics
	read    func() (verdict.Budgets, error)
}

func (m *Metrics) budgetsFor(ctx context.Context, sources Sources) prometheus.Gatherer {
	registry := prometheus.NewRegistry()
	registry.MustRegister(budgetCollector{metrics: m, read: func() (verdict.Budgets, error) { return sources.Budgets(ctx) }})
	return registry
}

// Describe sends nothing, so that registering reads no source.
func (budgetCollector) Describe(chan<- *prometheus.Desc) {}

func (c budgetCollector) Collect(samples chan<- prometheus.Metric) {
	out := scrape(samples)
	budgets, err := c.read()
	if err != nil {
		out <- prometheus.NewInvalidMetric(budgetLeft.desc, err)
	}
	for _, budget := range budgets.Items {
		if !c.isInConfig(budget) {
			continue
		}
		labels := []string{budget.Wallet.Hex(), cmp.Or(budget.Chain, "all"), budget.Asset, string(budget.Kind), string(budget.Period)}
		out.add(budgetLimit, budget.Limit.Float(), labels...)
		out.add(budgetSpent, budget.Spent.Float(), labels...)
		out.add(budgetReserved, budget.Reserved.Float(), labels...)
		out.add(budgetLeft, budget.Left.Float(), labels...)
	}
}

// isInConfig is false for the default budget of a token that is not listed, by which any request could add a series.
func (c budgetCollector) isInConfig(budget verdict.Budget) bool {
	if budget.Kind != verdict.DefaultLimit || !common.IsHexAddress(budget.Asset) {
		return true
	}
	return c.metrics.chains[budget.ChainID].Network.IsListedToken(verdict.Asset(common.HexToAddress(budget.Asset)))
}

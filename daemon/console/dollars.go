package console

import (
	"slices"
	"strings"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

// worthOf puts some changes into dollars, by the prices in a verdict's evidence. It gives "" unless each has one to rely on.
func worthOf(network *chain.Network, prices []verdict.Price, changes ...verdict.AssetChange) string {
	if network == nil || len(changes) == 0 {
		return ""
	}
	var total verdict.Amount
	for _, change := range changes {
		i := slices.IndexFunc(prices, func(price verdict.Price) bool {
			return price.ChainID == 0 && price.Asset == network.Unwrapped(change.Asset) && price.IsReliable()
		})
		if i < 0 {
			return ""
		}
		total = total.Plus(prices[i].Value(change.Delta.Abs()))
	}
	return verdict.Dollars(total)
}

// worthBeyondSummary gives the dollars that leave a verdict's wallet. A summary has them only if they count against a budget.
func worthBeyondSummary(network *chain.Network, v *verdict.Verdict) string {
	if strings.Contains(v.Summary, "(about $") {
		return ""
	}
	stays := func(change verdict.AssetChange) bool { return change.Delta.Sign() >= 0 }
	return worthOf(network, v.Evidence.Prices, slices.DeleteFunc(slices.Clone(v.Effects.Assets), stays)...)
}

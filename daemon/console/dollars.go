package console

import (
	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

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

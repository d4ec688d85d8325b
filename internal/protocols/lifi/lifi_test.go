package lifi_test

import (
	"testing"

	"github.com/clearwatch/clearwatch/test/decoded"
)

func TestSwapsAndBridges(t *testing.T) {
	decoded.Check(t, "0x1231DEB6f5749EF6cE6943a275A1D3E7486F4EaE", []decoded.Case{
		{
			Name:    "a single swap always takes its token",
			Summary: "Swap 100 USDC for at least 99 DAI via LI.FI",
			Terms:   []string{"swap", "gives 100 USDC", "wallet gets 99 DAI"},
		},
		{
			Name:  "the coin comes out whatever the step names",
			Terms: []string{"swap", "gives 100 USDC", "0x55 gets 1 ETH", "credits 0x55"},
		},
		{Name: "every deposit counts", Terms: []string{"swap", "gives 100 USDC", "wallet gets 99 DAI"}},
		{Name: "from the coin", Value: 1e18, Terms: []string{"swap", "gives 1 ETH", "wallet gets 100 USDC"}},
		{Name: "by Across", Terms: []string{"bridge", "gives 100 USDC", "wallet gets 99 USDC on base"}},
		{
			Name:  "by Across, refunded to a stranger",
			Terms: []string{"bridge", "gives 100 USDC", "wallet gets 99 USDC on base", "0x55 gets refunds"},
		},
		{
			Name:  "by Across, which is given another token",
			Terms: []string{"route", "gives 100 USDC", "wallet may get nothing on base"},
		},
		{Name: "by another bridge", Terms: []string{"open", "route", "gives 0 ETH", "0x55 may get nothing on base"}},
		{Name: "no bridge", Terms: []string{"open"}},
	})
}

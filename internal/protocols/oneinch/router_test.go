package oneinch_test

import (
	"testing"

	"github.com/clearwatch/clearwatch/test/decoded"
)

func TestRouterSwaps(t *testing.T) {
	decoded.Check(t, "0x111111125421cA6dc452d289314280a0f8842A65", []decoded.Case{
		{
			Name:    "zero stands for the caller",
			Summary: "Swap 100 USDC for at least 0.03 ETH via 1inch Router",
			Terms:   []string{"swap", "gives 100 USDC", "wallet gets 0.03 ETH"},
		},
		{Name: "for a stranger", Value: 1e18, Terms: []string{"swap", "gives 1 ETH", "0x55 gets 100 USDC", "credits 0x55"}},
		{Name: "with extra coin", Value: 1e15, Terms: []string{"swap", "gives 100 USDC", "gives 0.001 ETH", "wallet gets 99 DAI"}},
		{Name: "a partial fill has no minimum", Terms: []string{"route", "gives 100 USDC"}},
		{
			Name:    "at a V2 pool",
			Summary: "Swap 100 USDC for whatever its route returns via 1inch Router",
			Terms:   []string{"route", "gives 100 USDC"},
		},
		{Name: "at a V3 pool that cannot be asked", Terms: []string{"unbounded", "route", "gives 100 USDC"}},
		{Name: "flags above the receiver", Terms: []string{"route", "gives 100 USDC", "credits 0x55"}},
		{Name: "coin through three pools", Value: 1e18, Terms: []string{"route", "gives 1 ETH"}},
		{Name: "a cancellation"},
	})
}

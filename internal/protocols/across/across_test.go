package across_test

import (
	"testing"

	"github.com/clearwatch/clearwatch/test/decoded"
)

func TestDeposits(t *testing.T) {
	decoded.Check(t, "0x5c7BCd6E7De5423a257D81B442095A1a6ced35C5", []decoded.Case{
		{
			Name:    "for the wallet",
			Summary: "Bridge 100 USDC to 0xaa00000000000000000000000000000000000000 on base via Across, for at least 99 USDC",
			Terms:   []string{"bridge", "gives 100 USDC", "wallet gets 99 USDC on base"},
		},
		{Name: "for a stranger", Terms: []string{"bridge", "gives 100 USDC", "0x55 gets 99 USDC on base"}},
		{
			Name:  "refunded to a stranger",
			Terms: []string{"bridge", "gives 100 USDC", "wallet gets 99 USDC on base", "0x55 gets refunds"},
		},
		{Name: "the coin", Value: 1e18, Terms: []string{"bridge", "gives 1 ETH", "wallet gets 0.99 WETH on base"}},
		{Name: "zero stands for the counterpart", Terms: []string{"bridge", "gives 100 USDC", "wallet gets 99 USDC on base"}},
		{Name: "for this chain's USDC", Terms: []string{"route", "gives 100 USDC", "wallet may get nothing on base"}},
		{Name: "with a message", Terms: []string{"route", "gives 100 USDC", "wallet may get nothing on base"}},
		{Name: "to a testnet", Terms: []string{"route", "gives 100 USDC", "wallet may get nothing on sepolia"}},
		{Name: "to a chain that is not built in", Terms: []string{"route", "gives 100 USDC", "wallet may get nothing on chain 137"}},
		{
			Name:  "a longer address that ends like the wallet",
			Terms: []string{"route", "gives 100 USDC", "wallet may get nothing on an unknown chain"},
		},
		{
			Name:  "a chain id that ends like Base",
			Terms: []string{"route", "gives 100 USDC", "wallet may get nothing on an unknown chain"},
		},
	})
}

package kyber_test

import (
	"testing"

	"github.com/clearwatch/clearwatch/test/decoded"
)

func TestSwaps(t *testing.T) {
	decoded.Check(t, "0x6131B5fae19EA4f9D964eAc0408E4408b66337b5", []decoded.Case{
		{
			Name:    "for the wallet",
			Summary: "Swap 100 USDC for at least 99 DAI via KyberSwap Router",
			Terms:   []string{"swap", "gives 100 USDC", "wallet gets 99 DAI"},
		},
		{Name: "for a stranger", Value: 1e18, Terms: []string{"swap", "gives 1 ETH", "0x55 gets 100 USDC", "credits 0x55"}},
		{Name: "a partial fill has no minimum", Terms: []string{"route", "gives 100 USDC"}},
		{Name: "in simple mode", Terms: []string{"swap", "gives 100 USDC", "wallet gets 0.03 ETH"}},
	})
}

package disperse_test

import (
	"testing"

	"github.com/clearwatch/clearwatch/test/decoded"
)

func TestEachRecipientIsPaid(t *testing.T) {
	decoded.Check(t, "0xD152f549545093347A162Dce210e7293f1452150", []decoded.Case{
		{
			Name:    "a token",
			Summary: "Send 105 USDC in 2 payments via Disperse",
			Terms:   []string{"wallet pays 0x55 100 USDC", "wallet pays 0x77 5 USDC"},
		},
		{
			Name: "the coin", Value: 1e18,
			Summary: "Send 1 ETH in 2 payments via Disperse",
			Terms:   []string{"wallet pays 0x55 0.25 ETH", "wallet pays 0x77 0.75 ETH"},
		},
		{Name: "an amount with no recipient", Terms: []string{"wallet pays 0x55 100 USDC"}},
	})
}

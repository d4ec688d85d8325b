package cctp_test

import (
	"testing"

	"github.com/clearwatch/clearwatch/test/decoded"
)

func TestBurns(t *testing.T) {
	decoded.Check(t, "0x28b5a0e9C621a5BadaA536219b3a228C8168cf5d", []decoded.Case{
		{Name: "less the largest fee", Terms: []string{"bridge", "gives 100 USDC", "wallet gets 99 USDC on base"}},
		{Name: "for a stranger", Terms: []string{"bridge", "gives 100 USDC", "0x55 gets 100 USDC on arbitrum"}},
		{Name: "only the wallet can mint", Terms: []string{"bridge", "gives 100 USDC", "wallet gets 99 USDC on base"}},
		{Name: "only a stranger can mint", Terms: []string{"route", "gives 100 USDC", "wallet may get nothing on base"}},
		{Name: "to Solana", Terms: []string{"route", "gives 100 USDC", "wallet may get nothing on an unknown chain"}},
	})
}

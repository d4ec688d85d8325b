package seaport_test

import (
	"testing"

	"github.com/clearwatch/clearwatch/test/decoded"
)

func TestPurchases(t *testing.T) {
	decoded.Check(t, "0x0000000000000068F116a894984e2DB1123eB395", []decoded.Case{
		{
			Name: "for the coin", Value: 1e18,
			Summary: "Pay at most 1 ETH for token 0x7700000000000000000000000000000000000000 #7 via Seaport",
			Terms:   []string{"route", "gives 1 ETH"},
		},
		{Name: "for a token, with a fee", Terms: []string{"route", "gives 100 USDC"}},
		{Name: "a bid is accepted", Terms: []string{"open"}},
		{Name: "at the worse end of an auction", Terms: []string{"route", "gives 100 USDC"}},
		{Name: "a quarter, for a stranger", Terms: []string{"route", "gives 100 USDC", "credits 0x55"}},
		{Name: "an order that also asks for an NFT", Terms: []string{"open"}},
		{Name: "a contract's order", Terms: []string{"open", "unbounded"}},
		{Name: "several orders", Terms: []string{"route", "gives 100 USDC"}},
		{
			Name:    "all are cancelled",
			Summary: "Cancel all of the wallet's orders at Seaport",
		},
	})
}

package zeroex_test

import (
	"testing"

	"github.com/clearwatch/clearwatch/test/decoded"
)

func TestExec(t *testing.T) {
	decoded.Check(t, "0x0000000000001fF3684f28c67538d4D072C22734", []decoded.Case{
		{
			Name:    "for the wallet",
			Summary: "Swap 100 USDC for whatever its route returns via 0x AllowanceHolder",
			Terms:   []string{"route", "gives 100 USDC"},
		},
		{Name: "for a stranger", Terms: []string{"route", "gives 100 USDC", "credits 0x55"}},
		{Name: "the coin counts once", Value: 1e18, Terms: []string{"route", "gives 1 ETH"}},
		{Name: "another operator", Terms: []string{"open", "route", "gives 100 USDC"}},
		{Name: "no swap", Terms: []string{"open", "route", "gives 100 USDC"}},
	})
}

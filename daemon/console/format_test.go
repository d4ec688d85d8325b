package console

import (
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/policy"
)

func TestOnlyAmountsGetSeparators(t *testing.T) {
	for text, want := range map[string]string{
		"Send 500000 USDC (about $499950.10)": "Send 500,000 USDC (about $499,950.10)",
		"1234.56789 wstETH, and 1000 cbBTC":   "1,234.56789 wstETH, and 1,000 cbBTC",
		`12000 "A coin" or 4096 base units`:   `12,000 "A coin" or 4,096 base units`,
		"changes by -5000 USDT":               "changes by -5,000 USDT",
		"0.123456 ETH and 999 ETH":            "0.123456 ETH and 999 ETH",
		"block 19426587 of base (8453)":       "block 19426587 of base (8453)",
		"PIC #12345 at 2027-01-02 UTC":        "PIC #12345 at 2027-01-02 UTC",
	} {
		if got := groupAmounts(text); got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}

func TestARowDropsOnlyAnAddressThatWeNamed(t *testing.T) {
	const (
		supplier = "0x1111111111111111111111111111111111111111"
		thief    = "0x2222222222222222222222222222222222222222"
		forged   = "0x1111222222222222222222222222222222221111"
	)
	named := policy.Parties{{Name: "supplier", Address: common.HexToAddress(supplier)}}
	book := &addressBook{named: named, known: []common.Address{named[0].Address}, listed: 1}
	for text, want := range map[string]string{
		"Pay 0.123456789 ETH to supplier (" + supplier + ").": "Pay 0.1234… ETH to supplier.",
		"Pay supplier (" + thief + ").":                       "Pay supplier (0x222222…222222).",
		"Pay " + forged:                                       "Pay " + forged,
	} {
		var got strings.Builder
		for _, piece := range book.brief(1, text) {
			got.WriteString(piece.Text)
		}
		if got.String() != want {
			t.Errorf("%q gives %q, want %q", text, &got, want)
		}
	}
}

package rules

import (
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/verdict"
)

func init() {
	addTable(mistakenScale, []row{
		{name: "as expected", job: "pay-friend", change: expectOut(usdc, "25")},
		{name: "ten times what is expected", job: "pay-friend", change: expectOut(usdc, "2.5"), want: reject(amountScale)},
		{name: "more than expected, but by no power of ten", job: "pay-friend", change: expectOut(usdc, "2.6")},
		{name: "ten times what is expected of another token", job: "pay-friend", change: expectOut(dai, "2.5")},
		{
			name: "18 decimals for a token with 6", job: "pay-friend-wrong-decimals",
			change: expectOut(usdc, "25"), want: reject(amountScale),
		},
		{name: "10^6 times less than expected", job: "pay-friend", change: expectOut(usdc, "25000000"), want: reject(amountScale)},
		{name: "10^5 times less than expected", job: "pay-friend", change: expectOut(usdc, "2500000")},
		{name: "a swap's input, ten times over", job: "swap", change: expectOut(verdict.Native, "0.001"), want: reject(amountScale)},
		{
			name: "an approval, ten times over", job: "approve-stranger",
			change: expectApproval(dai, "10", theSpender), want: reject(amountScale),
		},
		{name: "an approval as expected", job: "approve-stranger", change: expectApproval(dai, "100", theSpender)},

		{name: "over 90% of the balance", job: "pay-over-nine-tenths", want: note(amountScale)},
		{name: "exactly 90% of the balance", job: "pay-nine-tenths"},
		{name: "over 90%, as expected", job: "pay-over-nine-tenths", change: expectOut(usdc, "899101")},
		{name: "over 90%, under a limit", job: "pay-over-nine-tenths", change: limit(policy.Limit{Asset: usdc, PerDay: "1000000"})},
		{name: "over 90%, to another of the wallets", job: "pay-over-nine-tenths", change: guard(theRecipient)},
	})
}

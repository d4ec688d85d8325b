package cost_test

import (
	"slices"
	"testing"

	"github.com/clearwatch/clearwatch/pipeline/cost"
	"github.com/clearwatch/clearwatch/test/recorded"
)

// TestSpending holds recorded jobs to the table of what counts in docs/operate/policy.md. The amounts are worked
// out from the requests in test/interop/record_requests_test.go. A share of the vault, SAVE, is worth 1.25 USDC.
func TestSpending(t *testing.T) {
	for _, tc := range []struct {
		name, job string
		want      []string
	}{
		{name: "a transfer, to a trusted party too", job: "pay-friend", want: []string{"25 USDC"}},
		{name: "a transfer of the coin, without its fee", job: "send-eth-stranger", want: []string{"1 ETH"}},
		{name: "a batch adds up", job: "batch-one-asset-to-stranger", want: []string{"50 USDC"}},
		{name: "each asset has a budget of its own", job: "batch-two-assets-to-stranger", want: []string{"25 DAI", "25 USDC"}},
		{name: "a transfer that is mined", job: "mined-payment", want: []string{"25 USDC"}},
		{name: "a move between own wallets", job: "pay-own-wallet"},
		{name: "a wrap", job: "wrap"},

		{name: "a swap, whose proceeds offset nothing", job: "swap", want: []string{"0.01 ETH"}},
		{name: "a swap that takes 99.50 now, at its signed maximum", job: "swap-maximum-115-usdc", want: []string{"115 USDC"}},

		{name: "an allowance for an untrusted spender", job: "approve-stranger", want: []string{"100 DAI"}},
		{name: "an unlimited one, as the balance", job: "approve-unlimited-stranger", want: []string{"999000 USDC"}},
		{name: "an allowance for a trusted spender", job: "approve-router"},
		{name: "the same, once a request spends it", job: "batch-approve-and-swap", want: []string{"100 USDC"}},
		{name: "revoking an allowance", job: "revoke-blocked"},
		{name: "a permit", job: "permit-stranger", want: []string{"100 USDC"}},
		{name: "a signed payment", job: "signed-payment", want: []string{"6 USDC"}},
		{name: "an order", job: "order", want: []string{"100 USDC"}},

		{name: "a payout to someone else", job: "payout-to-stranger", want: []string{"1 ETH"}},
		{name: "a payout to the wallet", job: "payout-to-wallet"},

		{name: "a deposit into a vault", job: "vault-deposit", want: []string{"100 USDC"}},
		{name: "a redemption", job: "vault-redeem"},
		// The vault rounds in its own favour, so 80 shares are one unit short of 100 USDC.
		{name: "a vault's share, also as the asset behind it", job: "vault-send-shares", want: []string{"80 SAVE", "99.999999 USDC"}},
		{name: "a redemption for someone else", job: "vault-redeem-for-stranger", want: []string{"80 SAVE", "99.999999 USDC"}},

		// It signs 200,000 gas for the call and 50,000 beside it, at 2 gwei. Making the call can cost the Safe 40,000 more.
		{name: "a Safe's refund, for all the gas that is signed", job: "safe-refund", want: []string{"0.00058 ETH", "25 USDC"}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			recording, err := recorded.Load(tc.job)
			if err != nil {
				t.Fatal(err)
			}
			var got []string
			for _, spend := range cost.Spending(recording.Facts()) {
				got = append(got, spend.Quantity(spend.Amount))
				if spend.Account != *recording.Job.Wallet() || spend.Budget != spend.Asset {
					t.Errorf("%+v is not booked under the wallet's budget for that asset", spend)
				}
			}
			slices.Sort(got)
			if !slices.Equal(got, tc.want) {
				t.Errorf("%s.json books %q, want %q", tc.job, got, tc.want)
			}
		})
	}
}

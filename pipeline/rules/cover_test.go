package rules

import (
	"slices"
	"testing"

	"github.com/clearwatch/clearwatch/verdict"
)

// TestHoldToCover goes through Apply, because a verdict that covers a transaction takes the place of what all the rules find.
func TestHoldToCover(t *testing.T) {
	coverPayment := coveredBy("pay-friend")
	runRows(t, Apply, []row{
		{name: "mined with no verdict", job: "mined-payment", want: reject(uncheckedTransaction)},
		{name: "mined as its verdict said", job: "mined-payment", change: coverPayment},
		{
			name: "mined, and paid another than its verdict said", job: "mined-payment",
			change: coveredBy("pay-stranger"), want: reject(outcomeMismatch),
		},
		{name: "mined, and took 4% more", job: "mined-payment", change: inTurn(coverPayment, coverSaid(usdc, "-24"))},
		{
			name: "mined, and took 9% more", job: "mined-payment",
			change: inTurn(coverPayment, coverSaid(usdc, "-23")), want: reject(outcomeMismatch),
		},
		{
			name: "a mined swap is held to its own minimum instead", job: "mined-swap",
			change: inTurn(coveredBy("swap"), coverSaid(usdc, "30")),
		},
		{
			name: "mined, and its outcome could not be read", job: "mined-payment",
			change: inTurn(coverPayment, failInSimulate), want: review(simulationFailed),
		},
		{
			name: "mined, and its payee has been blocked since", job: "mined-payment",
			change: inTurn(coverPayment, block(theRecipient)), want: reject(addressBlocked),
		},

		{name: "pending as its verdict said", job: "pay-friend", change: inTurn(seenPending, coverPayment)},
		{
			name: "pending, and now simulates worse", job: "pay-friend-27-usdc",
			change: inTurn(seenPending, coverPayment), want: review(verdictStale),
		},
		{
			name: "pending, and the token's code has changed", job: "pay-friend",
			change: inTurn(seenPending, coverPayment, replaceCodeOf(theTarget)), want: review(verdictStale),
		},
		{name: "pending with a new finding", job: "pay-friend", change: inTurn(seenPending, coverPayment, minTrust(verdict.TrustAttested))},

		{name: "at the gate as its verdict said", job: "pay-friend", change: inTurn(atTheGate, coverPayment)},
		{
			name: "at the gate with a new finding", job: "pay-friend",
			change: inTurn(atTheGate, coverPayment, minTrust(verdict.TrustAttested)),
			want:   review(verdictStale).and(review(metadataUntrusted)),
		},
		{
			name: "at the gate with a finding that the operator approved", job: "approve-stranger",
			change: inTurn(atTheGate, coverApprovedAllowance),
		},
		{
			name: "at the gate with a fee that its verdict did not see", job: "pay-fee-0.15-eth",
			change: inTurn(atTheGate, coverPayment), want: review(verdictStale).and(review(feeExcessive)),
		},
	})
}

// coverSaid replaces the change of one balance in the verdict that covers the job.
func coverSaid(asset verdict.Asset, delta verdict.DecimalAmount) change {
	return func(in *Input) {
		changes := in.Cover.Effects.Assets
		i := slices.IndexFunc(changes, func(said verdict.AssetChange) bool { return said.Asset == asset })
		changes[i].Delta = amountOf(delta, changes[i].Token)
	}
}

func coverApprovedAllowance(in *Input) {
	in.Cover = verdictOn("approve-stranger", note(operatorApproved).and(note(approvalUnknownSpender)))
}

package rules

import (
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/verdict"
)

// The costly payment allows 1,500,000 gas at 100 gwei, which is 0.15 ETH. The market price is 2 gwei.
func init() {
	addTable(highFees, []row{
		{name: "an ordinary fee", job: "pay-friend"},
		{name: "over the default cap", job: "pay-fee-0.15-eth", want: review(feeExcessive)},
		{name: "at the cap", job: "pay-fee-0.15-eth", change: capFees(policy.FeeCap{Max: "0.15"})},
		{name: "over the cap", job: "pay-fee-0.15-eth", change: capFees(policy.FeeCap{Max: "0.149"}), want: review(feeExcessive)},
		{name: "at ten times the cap", job: "pay-fee-0.15-eth", change: capFees(policy.FeeCap{Max: "0.015"}), want: review(feeExcessive)},
		{
			name: "over ten times the cap", job: "pay-fee-0.15-eth",
			change: capFees(policy.FeeCap{Max: "0.0149"}), want: reject(feeExcessive),
		},
		{
			name: "over a hard cap that is given", job: "pay-fee-0.15-eth",
			change: capFees(policy.FeeCap{Max: "0.1", HardCap: "0.149"}), want: reject(feeExcessive),
		},
		{name: "a deployment over the cap", job: "pay-fee-0.15-eth", change: clearTarget},
		{
			name: "a deployment over the hard cap", job: "pay-fee-0.15-eth",
			change: inTurn(clearTarget, capFees(policy.FeeCap{Max: "0.01"})), want: reject(feeExcessive),
		},

		{name: "at the day's budget", job: "pay-friend", change: countFees("0.1")},
		{name: "over the day's budget", job: "pay-friend", change: countFees("0.101"), want: review(feeExcessive)},
		{
			name: "within a budget that is given", job: "pay-friend",
			change: inTurn(countFees("0.101"), capFees(policy.FeeCap{PerDay: "0.2"})),
		},

		{name: "a tip of 100 times the market price", job: "pay-tip-200-gwei", want: review(feeExcessive)},
		{name: "a tip of ten times the market price", job: "pay-tip-200-gwei", change: marketPrice(20_000_000_000)},
		{name: "a tip of 10 gwei, in a cheap market", job: "pay-tip-10-gwei", change: marketPrice(1)},
	})
}

// clearTarget makes a transaction the creation of a contract.
func clearTarget(in *Input) { in.Subject.To = nil }

// countFees says what the day's fees come to, with the request's own.
func countFees(total verdict.DecimalAmount) change {
	return func(in *Input) { in.Fees = Count{Counted: amountOf(total, in.Network.NativeToken()), Rises: true} }
}

func marketPrice(wei uint64) change {
	return func(in *Input) { in.Simulation.Market = verdict.AmountOf(wei) }
}

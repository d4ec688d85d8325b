package rules

import "github.com/clearwatch/clearwatch/pipeline/job"

func init() {
	addTable(unenforcedReturns, []row{
		{name: "a purchase with no minimum", job: "buy-token-no-minimum", change: reviewUnknownCalls, want: review(stateDependentOutcome)},
		{name: "the same, counted as lost", job: "buy-token-no-minimum", change: bind(job.Bound{}), want: note(stateDependentOutcome)},
		{name: "the same from a trusted contract", job: "buy-token-no-minimum", change: trust(theTarget)},
		{name: "the same through a router, with a minimum", job: "buy-token"},
		{name: "a deposit into an upgradeable vault", job: "vault-deposit-upgradeable", want: review(stateDependentOutcome)},
		{name: "a deposit into a trusted upgradeable vault", job: "vault-deposit-upgradeable", change: trust(theTarget)},
		{name: "a deposit into an unknown vault whose code is fixed", job: "vault-deposit", change: forget(theTarget)},
	})
}

package rules

import (
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

func init() {
	factor := func(n uint64) *verdict.Amount { return new(verdict.AmountOf(n)) }
	health := func(before, after *verdict.Amount) change {
		return func(in *Input) {
			loan := job.Loan{Lender: theTarget(in), Borrower: *in.Wallet()}
			in.Simulation.Loans = []job.LoanHealth{{Loan: loan, Before: before, After: after}}
		}
	}
	contested := func(in *Input) { in.ContestedLoans = []job.Loan{{Lender: theTarget(in), Borrower: *in.Wallet()}} }
	needsPending := func(in *Input) {
		health(factor(3e18), factor(2e18))(in)
		in.Simulation.Loans[0].NeedsPending = true
	}
	const payout = "payout-to-wallet"
	addTable(riskyLoans, []row{
		{name: "just under 1.25", job: payout, change: health(factor(2e18), factor(1.25e18-1)), want: review(loanRisky)},
		{name: "exactly 1.25", job: payout, change: health(factor(2e18), factor(1.25e18))},
		{name: "a weak loan made weaker", job: payout, change: health(factor(1.1e18), factor(1.0999e18)), want: review(loanRisky)},
		{name: "a weak loan made stronger", job: payout, change: health(factor(1.1e18), factor(1.2e18))},
		{name: "a weak loan that only accrues interest", job: payout, change: health(factor(1.1e18), factor(1.0999999e18))},
		{name: "a weak loan whose earlier health is unknown", job: payout, change: health(nil, factor(1.2e18)), want: review(loanRisky)},
		{name: "a lender that does not answer", job: payout, change: health(factor(2e18), nil), want: review(loanRisky)},
		{name: "a loan that another request can weaken too", job: payout, change: contested, want: review(loanRisky)},
		{name: "a loan that a pending transaction props up", job: payout, change: needsPending, want: review(loanRisky)},
		{name: "no loan", job: payout},
	})
}

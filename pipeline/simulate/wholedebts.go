package simulate

import (
	"context"
	"slices"

	"github.com/clearwatch/clearwatch/internal/protocols"
	"github.com/clearwatch/clearwatch/pipeline/job"
)

// withWholeRepayments has each repayment of all that is owed count as a draw, so that no loan is taken while it can still be mined.
// It reserves only what its run takes. A later loan would raise the default budget, and be repaid without giving that up again.
func withWholeRepayments(ctx context.Context, f *facts, e engine, loans []job.LoanHealth) ([]job.LoanHealth, error) {
	for _, deposit := range f.job.Meaning.Deposits {
		if !deposit.IsWholeDebt || protocols.LendersOn(f.state.Network)[deposit.Call.To] == nil {
			continue
		}
		repaid := job.Loan{Lender: deposit.Call.To, Borrower: deposit.Owner}
		i := slices.IndexFunc(loans, func(loan job.LoanHealth) bool { return loan.Loan == repaid })
		if i < 0 {
			health, err := healthOf(ctx, f, e, job.LoanHealth{Loan: repaid})
			if err != nil {
				return nil, err
			}
			i = len(loans)
			loans = append(loans, health)
		}
		loans[i].IsDrawnOn = true
	}
	return loans, nil
}

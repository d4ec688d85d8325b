package simulate

import (
	"context"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/protocols"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// withWholeRepayments has each repayment of all that is owed count as a draw, so that no loan is taken while it can still be mined.
// It reserves only what its run takes. A later loan would raise the default budget, and be repaid without giving that up again.
func (s *simulation) withWholeRepayments(
	ctx context.Context, newEngine engineMaker, first execution, loans []job.LoanHealth,
) ([]job.LoanHealth, error) {
	for _, deposit := range s.job.Meaning.Deposits {
		if !deposit.IsWholeDebt || protocols.LendersOn(s.state.Network)[deposit.Call.To] == nil {
			continue
		}
		repaid := job.Loan{Lender: deposit.Call.To, Borrower: deposit.Owner}
		i := slices.IndexFunc(loans, func(loan job.LoanHealth) bool { return loan.Loan == repaid })
		if i < 0 {
			health, err := healthOf(ctx, s.facts, first.engine, job.LoanHealth{Loan: repaid})
			if err != nil {
				return nil, err
			}
			i = len(loans)
			loans = append(loans, health)
		}
		loans[i].IsDrawnOn = true

		isShrunk, err := s.isRepaidByPending(ctx, newEngine, first, loans[i])
		if err != nil {
			return nil, err
		}
		loans[i].IsRepaidByPending = isShrunk
	}
	return loans, nil
}

// isRepaidByPending reports whether more would be owed without the wallet's pending transactions.
// What a watcher reports is left out, since its verdict authorises nothing.
func (s *simulation) isRepaidByPending(ctx context.Context, newEngine engineMaker, first execution, loan job.LoanHealth) (bool, error) {
	alone, differs := first.plan.withoutPendingWrites(func(contract common.Address) bool { return !s.watches(contract) })
	if !differs || s.job.Source.IsWatcher() {
		return false, nil
	}
	alone.steps = []step{s.idleStep()}
	idle, err := s.execute(ctx, newEngine, alone)
	if err != nil {
		return false, err
	}
	withPending, isKnownWith, err := s.debtBefore(ctx, first.engine, loan.Loan)
	if err != nil {
		return false, err
	}
	withoutPending, isKnownWithout, err := s.debtBefore(ctx, idle.engine, loan.Loan)
	if err != nil {
		return false, err
	}
	// Only a draw is allowed no rounding, and a pending transaction books interest.
	loan.IsDrawnOn = false
	return !isKnownWith || !isKnownWithout || loan.IsLess(withPending, withoutPending), nil
}

// debtBefore returns what is owed on a loan before an engine's run.
func (s *simulation) debtBefore(ctx context.Context, e engine, loan job.Loan) (_ verdict.Amount, isKnown bool, _ error) {
	lender := protocols.LendersOn(s.state.Network)[loan.Lender]
	reader := healthReader{engine: e, known: newComparison()}
	isKnown = true
	debt := lender.Debt(loan, reader.asking(ctx, reader.known.before, &isKnown))
	return debt, isKnown, reader.err
}

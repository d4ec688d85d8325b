package sign

import (
	"slices"

	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/store/ledger"
	"github.com/clearwatch/clearwatch/verdict"
)

// A run shows a loan's health after one request. The ledger remembers the others that can still weaken the same loan.

func (j *judgement) budgetOfLoan(loan job.Loan) ledger.Budget {
	return j.budgetOf(loan.Borrower, verdict.Asset(loan.Lender))
}

// weakenedLoans returns one loan for each account and lender that the request draws on, or leaves a credit at.
// Of several, it is one with a debt.
func (j *judgement) weakenedLoans() []job.LoanHealth {
	var loans []job.LoanHealth
	for _, loan := range j.in.Run().Loans {
		if !isDraw(loan) && !loan.HasCredit {
			continue
		}
		i := slices.IndexFunc(loans, func(other job.LoanHealth) bool { return j.budgetOfLoan(other.Loan) == j.budgetOfLoan(loan.Loan) })
		if i < 0 {
			loans = append(loans, loan)
		} else if loan.LeavesDebt() {
			loans[i] = loan
		}
	}
	return loans
}

func isDraw(loan job.LoanHealth) bool { return loan.IsDrawnOn || loan.IsWeakened() }

func (j *judgement) loanHolds() []ledger.Hold {
	var holds []ledger.Hold
	for _, loan := range j.weakenedLoans() {
		hold := ledger.Hold{Budget: j.budgetOfLoan(loan.Loan), Kind: ledger.Draw, Amount: verdict.AmountOf(1)}
		if isDraw(loan) {
			holds = append(holds, hold)
		}
		if loan.LeavesDebt() || loan.HasCredit {
			hold.Kind = ledger.Debt
			holds = append(holds, hold)
		}
	}
	if len(holds) == 0 {
		return nil
	}
	// A batch is one draw, however many of its calls draw. It keeps that until they are all mined, so no call takes or adds to it.
	ofBatch := j.past.RestOfBatch()
	return slices.DeleteFunc(holds, func(hold ledger.Hold) bool { return slices.ContainsFunc(ofBatch, hold.IsSameLine) })
}

// overdrawableLoans returns the loans at which the request's collateral could turn a saver's earlier withdrawal into a debt.
// That withdrawal was judged where it could only fail, and may be the second of two. The request must not be in the ledger yet.
func (j *judgement) overdrawableLoans() []job.Loan {
	var loans []job.Loan
	for _, loan := range j.weakenedLoans() {
		usage := j.book.Usage(j.budgetOfLoan(loan.Loan))
		if loan.HasCredit && usage.Draws.Cmp(usage.Debts) > 0 {
			loans = append(loans, loan.Loan)
		}
	}
	return loans
}

// contestedLoans returns the loans that other requests can weaken too, now that this one is in the ledger.
// Some request must be able to leave a debt, since a saver's withdrawals put nothing at risk.
func (j *judgement) contestedLoans(overdrawable []job.Loan) []job.Loan {
	var contested []job.Loan
	for _, loan := range j.weakenedLoans() {
		usage := j.book.Usage(j.budgetOfLoan(loan.Loan))
		hasSeveralDraws := usage.Draws.Cmp(verdict.AmountOf(1)) > 0
		if hasSeveralDraws && usage.Debts.Sign() > 0 || slices.Contains(overdrawable, loan.Loan) {
			contested = append(contested, loan.Loan)
		}
	}
	return contested
}

// awaitEarlierDraws serves an agent that asks as soon as it has a receipt. Where requests name no nonce, only the block watcher
// can tell that the earlier one is mined. If that goes past the request's block, it may free one that the run has not seen.
func (s *Signer) awaitEarlierDraws(e *entry) {
	j := e.job
	if len(e.contestedLoans) == 0 || j.Nonce() != nil {
		e.contestedLoans = nil
		return
	}
	reached, _ := s.awaitWatcher(j)
	if reached <= uint64(j.Block.Number) {
		e.contestedLoans = nil
	}
}

package protocol

import (
	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// Lender is how the simulate stage finds a contract's loans, and learns how near each is to being liquidated.
type Lender struct {
	// LoanIn is given every log of a run, and returns the loan that the log may have weakened.
	// Logs are used because every engine sees them, whatever wrapper made the call.
	LoanIn func(lender common.Address, log chain.Log) (job.Loan, bool)
	// AllowsToEdge is given a log that LoanIn takes. It reports whether the lender allows such a draw right up to liquidation.
	// It is nil for a lender that always keeps a margin, or whose collateral counts as lost when it is supplied.
	AllowsToEdge func(log chain.Log) bool
	// HasCollateral reports whether anything backs a loan. It is set only where AllowsToEdge is.
	HasCollateral func(job.Loan, Ask) bool
	// PledgeIn is like LoanIn, for a log that gives a loan collateral. It is set only where CanOverdraw is.
	PledgeIn func(lender common.Address, log chain.Log) (job.Loan, bool)
	// HasSilentLoans is set if a call can borrow with no log. The loan of every caller is then looked at.
	HasSilentLoans bool
	// IssuesAny reports whether any of some tokens is a receipt for a position at the lender. It is nil for one that issues none.
	IssuesAny func(lender common.Address, tokens []common.Address, ask Ask) bool
	// RecipientIn reads the call by which a receipt reports its transfer to the lender. It is nil where none does.
	RecipientIn func(input []byte) (recipient common.Address, isTransfer bool)
	// MoveIn reads a call by which a manager moves a position inside the lender. It is nil where none can.
	MoveIn func(input []byte) (owner, recipient common.Address, isMove bool)
	// Health returns a loan's health factor, where job.HealthOfOne is the edge of liquidation. It is Highest if there is no debt.
	Health func(job.Loan, Ask) verdict.Amount
	// Debt returns what is owed on a loan, in a unit of the lender's own.
	Debt func(job.Loan, Ask) verdict.Amount
	// CanOverdraw reports whether a withdrawal beyond the deposit would become a loan. It is nil where that always fails.
	CanOverdraw func(job.Loan, Ask) bool
}

// Ask puts queries to one state of the chain, and returns their answers in order.
// Its caller discards the health factor if any query went unanswered.
type Ask func(queries ...chain.Query) []chain.Answer

// AmountAt returns one word of an answer as a number. It is zero if there is none.
func AmountAt(answer chain.Answer, word int) verdict.Amount {
	number, _ := answer.Word(word).Number()
	return verdict.NewAmount(number)
}

// HealthOf returns the health factor of a debt, given the debt at which it would be liquidated.
func HealthOf(mostDebt, debt verdict.Amount) verdict.Amount {
	if debt.Sign() == 0 {
		return Highest
	}
	return mostDebt.Times(job.HealthOfOne).Over(debt)
}

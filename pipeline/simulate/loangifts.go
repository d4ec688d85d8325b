package simulate

import (
	"bytes"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/protocols"
	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
	"github.com/clearwatch/clearwatch/pipeline/job"
)

// Anyone can add collateral to a loan, or repay it. A thief's contract can do so in a run, and leave it out once that is mined.

// mayOweDuringRun also covers a debt that the run does not leave, since a stranger may be the one who repays it.
func (f *facts) mayOweDuringRun(loan job.LoanHealth) bool {
	isOwnBorrowing := func(borrowing job.Borrowing) bool { return borrowing.Borrower == loan.Borrower }
	return loan.HadDebt() || loan.LeavesDebt() || slices.ContainsFunc(f.job.Meaning.Borrowings, isOwnBorrowing)
}

// mayStrangerAddTo reports whether a run may have added to a position other than by the wallet's own choice.
// It goes by calls, since a transfer at Compound can repay a loan with no log.
func (f *facts) mayStrangerAddTo(done execution, loan job.Loan) bool {
	if _, seesOnlySteps := done.engine.(*simulateV1); seesOnlySteps {
		return f.mayRunStrangerBesideDraw(loan.Lender)
	}
	lender := protocols.LendersOn(f.state.Network)[loan.Lender]
	return slices.ContainsFunc(done.run.calls, func(call *frame) bool {
		isToLender := call.To == loan.Lender && !call.isDelegatecall()
		return isToLender && mayCredit(lender, call.Input, loan.Borrower) && !f.actsForUs(done.run, call.From)
	})
}

// mayCredit reports whether another's call to a lender could add to a borrower's position, for which it must name that borrower.
func mayCredit(lender *protocol.Lender, input []byte, borrower common.Address) bool {
	if lender.RecipientIn != nil {
		if recipient, isTransfer := lender.RecipientIn(input); isTransfer {
			return recipient == borrower
		}
	}
	return bytes.Contains(input, borrower[:])
}

// actsForUs reports whether an account is ours, or a trusted contract that only our accounts call in a run.
func (f *facts) actsForUs(r *run, account common.Address) bool {
	isCalledByStranger := func(call *frame) bool { return call.To == account && !f.watches(call.From) }
	return f.watches(account) || f.jobFacts().IsTrusted(account) && !slices.ContainsFunc(r.calls, isCalledByStranger)
}

// mayRunStrangerBesideDraw is for an engine that shows no inner calls. It reports whether
// one of several calls goes to anything but the lender, our own accounts or a built-in token.
func (f *facts) mayRunStrangerBesideDraw(lender common.Address) bool {
	calls := slices.DeleteFunc(slices.Clone(f.job.Meaning.Readings), func(r job.Reading) bool { return r.Wraps })
	return len(calls) > 1 && slices.ContainsFunc(calls, func(r job.Reading) bool {
		return r.To == nil || *r.To != lender && !f.watches(*r.To) && !isBuiltInToken(f.state.Network, *r.To)
	})
}

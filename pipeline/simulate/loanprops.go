package simulate

import (
	"context"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"

	"github.com/clearwatch/clearwatch/internal/protocols"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// A run can prop a loan up with something that is never mined: a pending transaction before the request,
// another call of its batch, or what a stranger's code adds to the position.

// worstLoanHealths is loanHealths for a request that may be mined without those props.
func (s *simulation) worstLoanHealths(
	ctx context.Context, newEngine engineMaker, first execution, bounds []job.Bound,
) ([]job.LoanHealth, error) {
	loans, err := loanHealths(ctx, s.facts, first, bounds)
	if err != nil || len(loans) == 0 {
		return nil, err
	}
	if err := s.lowerToBrokenBatch(ctx, newEngine, first, loans); err != nil {
		return nil, err
	}
	if err := s.markEarlierProps(ctx, newEngine, first, loans); err != nil {
		return nil, err
	}
	if err := s.markPendingProps(ctx, newEngine, first, loans); err != nil {
		return nil, err
	}
	for i, loan := range loans {
		mayDraw := loan.IsDrawnOn || loan.IsWeakened()
		loans[i].NeedsStranger = mayDraw && s.mayOweDuringRun(loan) && s.mayStrangerAddTo(first, loan.Loan)
	}
	return loans, nil
}

// isSentCallByCall reports whether the request is a key's batch, whose calls can each be a transaction of their own.
func (s *simulation) isSentCallByCall() bool {
	_, isDelegated := types.ParseDelegation(s.sender.Code)
	isKey := len(s.sender.Code) == 0 || isDelegated
	return s.subject.Kind == verdict.Batch && isKey
}

// lowerToBrokenBatch gives each loan the lowest health, the highest debt and any credit with which a key could stop sending its batch.
func (s *simulation) lowerToBrokenBatch(ctx context.Context, newEngine engineMaker, first execution, loans []job.LoanHealth) error {
	if !s.isSentCallByCall() {
		return nil
	}
	for sent := 1; sent < len(first.run.frames); sent++ {
		if !s.mayWeakenLoan(first.run.frames[sent-1]) {
			continue
		}
		broken := first.plan
		broken.steps = broken.steps[:sent]
		part, err := s.execute(ctx, newEngine, broken)
		if err != nil {
			return err
		}
		for i, loan := range loans {
			midway, err := healthOf(ctx, s.facts, part.engine, loan)
			if err != nil {
				return err
			}
			if loan.After != nil && (midway.After == nil || midway.After.Cmp(*loan.After) < 0) {
				loans[i].After = midway.After
			}
			loans[i].DebtGrows = loan.DebtGrows || midway.DebtGrows
			loans[i].HasCredit = loan.HasCredit || midway.HasCredit
		}
	}
	return nil
}

// mayWeakenLoan reports whether one step of a run logs a draw or a pledge, or calls a lender that can lend with no log.
func (s *simulation) mayWeakenLoan(step *frame) bool {
	var alone run
	alone.addCall(step)
	isDrawnOn := func(loan job.LoanHealth) bool { return loan.IsDrawnOn }
	for address, lender := range protocols.LendersOn(s.state.Network) {
		loans := appendLoansAt(nil, s.facts, &alone, address, lender)
		mayLendSilently := lender.HasSilentLoans && step.To == address
		if mayLendSilently || len(pledgesIn(&alone, address, lender)) > 0 || slices.ContainsFunc(loans, isDrawnOn) {
			return true
		}
	}
	return false
}

// markPendingProps notes the loans that the request could put at risk if it were mined without the wallet's pending transactions.
// What a watcher reports is left out, since its verdict authorises nothing.
func (s *simulation) markPendingProps(ctx context.Context, newEngine engineMaker, first execution, loans []job.LoanHealth) error {
	alone, differs := first.plan.withoutPendingWrites(func(contract common.Address) bool { return !s.watches(contract) })
	if !differs || s.job.Source.IsWatcher() {
		return nil
	}
	again, err := s.execute(ctx, newEngine, alone)
	if err != nil {
		return err
	}
	hasFailed := again.run.failure != ""
	if hasFailed {
		alone.steps = []step{s.idleStep()}
		again, err = s.execute(ctx, newEngine, alone)
	}
	if err != nil {
		return err
	}
	for i, loan := range loans {
		unpropped, err := healthOf(ctx, s.facts, again.engine, loan)
		if err != nil {
			return err
		}
		// The replacement of a pending deposit can be collateral, and a saver's withdrawal then goes through as a loan.
		mayOverdraw := hasFailed && loan.IsDrawnOn && protocols.LendersOn(s.state.Network)[loan.Lender].CanOverdraw != nil
		loans[i].MayOwe = unpropped.LeavesDebt() || mayOverdraw
		// A failure is no comfort, since a replacement could leave just enough for the request to go through.
		mayDraw := loan.IsDrawnOn || loan.IsWeakened()
		loans[i].NeedsPending = unpropped.IsAtRisk() || hasFailed && mayDraw && loans[i].LeavesDebt()
	}
	return nil
}

// idleStep has nothing to fail, so its run shows the loans as its plan finds them.
func (s *simulation) idleStep() step {
	return newStep(s.wallet, verdict.BatchCall{To: new(common.Address)}, s.gasCap())
}

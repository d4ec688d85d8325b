package simulate

import (
	"context"
	"slices"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/protocols"
	"github.com/clearwatch/clearwatch/pipeline/job"
)

// A key's later calls are mined even if an earlier one fails or is replaced. A lender that lets a withdrawal go right up to
// liquidation then leaves the loan there, for want of the deposit or the repayment that came first in the batch.

// markEarlierProps notes the loans that a key's batch could put at risk by a withdrawal, without the calls that strengthen them.
func (s *simulation) markEarlierProps(ctx context.Context, newEngine engineMaker, first execution, loans []job.LoanHealth) error {
	if !s.isSentCallByCall() {
		return nil
	}
	for i, loan := range loans {
		last := s.lastDrawToEdge(first.run, loan.Loan)
		if last <= 0 || !s.mayOweDuringRun(loan) {
			continue
		}
		bare, err := s.withoutProps(ctx, newEngine, first, loan, last)
		if err != nil {
			return err
		}
		hasProps := len(bare.steps) <= last
		if !hasProps {
			continue
		}
		again, err := s.execute(ctx, newEngine, bare)
		if err != nil {
			return err
		}
		// A failure is seldom a comfort, since anyone can add just enough to the position for the withdrawal to go through.
		if again.run.failure != "" {
			isClosed, err := s.closesLoan(ctx, first, loan)
			if err != nil {
				return err
			}
			loans[i].NeedsEarlierCall = !isClosed
			continue
		}
		unpropped, err := healthOf(ctx, s.facts, again.engine, loan)
		if err != nil {
			return err
		}
		loans[i].NeedsEarlierCall = unpropped.IsAtRisk()
	}
	return nil
}

// closesLoan reports whether a batch repays all, and takes all the collateral in one withdrawal. Without the repayment,
// a stranger would have to give more than the debt for that to go through, and a liquidation gains less.
// Calls that name their nonces do not count, because they stay valid while the wallet supplies more.
func (s *simulation) closesLoan(ctx context.Context, first execution, loan job.LoanHealth) (bool, error) {
	lender := protocols.LendersOn(s.state.Network)[loan.Lender]
	withdrawals := 0
	for _, step := range first.run.frames {
		if slices.ContainsFunc(s.drawsIn(step, loan.Loan), lender.AllowsToEdge) {
			withdrawals++
		}
	}
	if withdrawals != 1 || s.subject.OptionsOf(0).Nonce != nil {
		return false, nil
	}
	reader := healthReader{engine: first.engine, known: newComparison()}
	isKnown := true
	hasCollateral := lender.HasCollateral(loan.Loan, reader.asking(ctx, reader.known.after, &isKnown))
	return isKnown && !hasCollateral, reader.err
}

// lastDrawToEdge returns the last step that draws on a loan in a way that its lender allows right up to liquidation, or -1.
func (s *simulation) lastDrawToEdge(r *run, loan job.Loan) int {
	lender := protocols.LendersOn(s.state.Network)[loan.Lender]
	if lender.AllowsToEdge == nil {
		return -1
	}
	for i, step := range slices.Backward(r.frames) {
		if slices.ContainsFunc(s.drawsIn(step, loan), lender.AllowsToEdge) {
			return i
		}
	}
	return -1
}

// withoutProps returns a batch up to its step last, without the steps before that which may strengthen a loan.
func (s *simulation) withoutProps(
	ctx context.Context, newEngine engineMaker, first execution, loan job.LoanHealth, last int,
) (plan, error) {
	bare := first.plan
	bare.steps = nil
	health := loan.Before
	for i, step := range first.plan.steps[:last] {
		if !s.touchesLender(first.run.frames[i], loan.Loan) {
			bare.steps = append(bare.steps, step)
			continue
		}
		part := first.plan
		part.steps = part.steps[:i+1]
		done, err := s.execute(ctx, newEngine, part)
		if err != nil {
			return plan{}, err
		}
		midway, err := healthOf(ctx, s.facts, done.engine, loan)
		if err != nil {
			return plan{}, err
		}
		// A step that counts as a draw can raise the health too, as the choice of an efficiency mode does.
		mayRise := health == nil || midway.After == nil || midway.After.Cmp(*health) > 0
		if !mayRise && len(s.drawsIn(first.run.frames[i], loan.Loan)) > 0 {
			bare.steps = append(bare.steps, step)
		}
		health = midway.After
	}
	return bare.withStep(first.plan.steps[last]), nil
}

// touchesLender reports whether a step has a log of a loan's lender, or moves anyone's receipts of it.
func (s *simulation) touchesLender(step *frame, loan job.Loan) bool {
	lender := protocols.LendersOn(s.state.Network)[loan.Lender]
	return slices.ContainsFunc(logsOfStep(step), func(log chain.Log) bool {
		_, isDraw := lender.LoanIn(loan.Lender, log)
		return isDraw || log.Address == loan.Lender
	})
}

// drawsIn returns the logs by which a step draws on a loan.
func (s *simulation) drawsIn(step *frame, loan job.Loan) []chain.Log {
	lender := protocols.LendersOn(s.state.Network)[loan.Lender]
	return slices.DeleteFunc(logsOfStep(step), func(log chain.Log) bool {
		drawnOn, isDraw := lender.LoanIn(loan.Lender, log)
		return !isDraw || drawnOn != loan
	})
}

// logsOfStep leaves out the logs that have no topic.
func logsOfStep(step *frame) []chain.Log {
	var alone run
	alone.addCall(step)
	var logs []chain.Log
	for _, log := range alone.logs {
		if len(log.Topics) > 0 {
			logs = append(logs, chain.Log(log))
		}
	}
	return logs
}

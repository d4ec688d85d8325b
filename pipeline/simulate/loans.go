package simulate

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/protocols"
	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

const maxLoans = 16

// loanHealths asks the built-in lenders how near to liquidation the run leaves each loan of ours that it may have weakened.
func loanHealths(ctx context.Context, f *facts, done execution, bounds []job.Bound) ([]job.LoanHealth, error) {
	lenders := protocols.LendersOn(f.state.Network)
	var healths []job.LoanHealth
	for _, address := range slices.SortedFunc(maps.Keys(lenders), common.Address.Cmp) {
		loans, err := loansUnderMaximum(ctx, f, done.engine, address, bounds)
		if err != nil {
			return nil, err
		}
		for _, loan := range appendLoansAt(loans, f, done.run, address, lenders[address]) {
			if len(healths) == maxLoans {
				return nil, fmt.Errorf("it changes more than the limit of %d loans", maxLoans)
			}
			health, err := healthOf(ctx, f, done.engine, loan)
			if err != nil {
				return nil, err
			}
			healths = append(healths, health)
		}
	}
	return healths, nil
}

// healthOf returns a loan with its health before and after the run that an engine has made.
func healthOf(ctx context.Context, f *facts, e engine, loan job.LoanHealth) (job.LoanHealth, error) {
	lender := protocols.LendersOn(f.state.Network)[loan.Lender]
	reader := healthReader{engine: e, lender: lender, loan: loan.Loan, known: newComparison()}
	loan.After = reader.healthIn(ctx, reader.known.after)
	loan.Before = reader.healthIn(ctx, reader.known.before)
	loan.DebtGrows = loan.LeavesDebt() && reader.debtGrows(ctx, loan)
	if lender.CanOverdraw != nil {
		if loan.IsDrawnOn && !loan.LeavesDebt() {
			loan.MayOwe = reader.canOverdrawIn(ctx, reader.known.before)
		}
		loan.HasCredit = loan.LeavesDebt() || reader.canOverdrawIn(ctx, reader.known.after)
	}
	// The maximum may be taken before a later call repays the debt, or with no such call.
	if loan.IsSignedAway && loan.HadDebt() {
		loan.MayOwe = true
	}
	return loan, reader.err
}

// appendLoansAt adds the loans of our accounts at one lender that a run may have weakened, or given a credit.
// Their health is not yet read.
func appendLoansAt(loans []job.LoanHealth, f *facts, r *run, address common.Address, lender *protocol.Lender) []job.LoanHealth {
	add := func(next job.LoanHealth) {
		isListed := slices.ContainsFunc(loans, func(other job.LoanHealth) bool { return other.Loan == next.Loan })
		if f.watches(next.Borrower) && !isListed {
			loans = append(loans, next)
		}
	}
	for _, log := range r.logs {
		if len(log.Topics) == 0 {
			continue
		}
		if loan, isWeakened := lender.LoanIn(address, chain.Log(log)); isWeakened {
			add(job.LoanHealth{Loan: loan, IsDrawnOn: true})
		}
	}
	for _, loan := range f.job.Meaning.Draws {
		if loan.Lender == address {
			add(job.LoanHealth{Loan: loan, IsDrawnOn: true})
		}
	}
	for _, reading := range f.job.Meaning.Readings {
		if lender.HasSilentLoans && reading.IsTo(address) {
			add(job.LoanHealth{Loan: job.Loan{Lender: address, Borrower: reading.From}})
		}
	}
	for _, loan := range pledgesIn(r, address, lender) {
		add(job.LoanHealth{Loan: loan})
	}
	return loans
}

// pledgesIn returns the loans to which a run adds collateral, whoever pays for it, at a lender where that lets a withdrawal overdraw.
func pledgesIn(r *run, address common.Address, lender *protocol.Lender) []job.Loan {
	if lender.PledgeIn == nil {
		return nil
	}
	var loans []job.Loan
	for _, log := range r.logs {
		if loan, isPledged := lender.PledgeIn(address, chain.Log(log)); isPledged {
			loans = append(loans, loan)
		}
	}
	return loans
}

// healthReader reads one loan. An engine answers for both states at once, so it keeps the answers and asks nothing twice.
type healthReader struct {
	engine engine
	lender *protocol.Lender
	loan   job.Loan
	known  comparison
	err    error
}

// healthIn returns the health factor in one of the known states, or nil if some query has no answer there.
func (h *healthReader) healthIn(ctx context.Context, state map[chain.Query]chain.Answer) *verdict.Amount {
	isAnswered := true
	factor := h.lender.Health(h.loan, h.asking(ctx, state, &isAnswered))
	if !isAnswered {
		return nil
	}
	return &factor
}

// debtGrows assumes the worst if some query has no answer.
func (h *healthReader) debtGrows(ctx context.Context, loan job.LoanHealth) bool {
	isAnswered := true
	before := h.lender.Debt(h.loan, h.asking(ctx, h.known.before, &isAnswered))
	after := h.lender.Debt(h.loan, h.asking(ctx, h.known.after, &isAnswered))
	return loan.IsLess(before, after) || !isAnswered
}

// canOverdrawIn goes by one of the known states. It assumes the worst if some query has no answer.
func (h *healthReader) canOverdrawIn(ctx context.Context, state map[chain.Query]chain.Answer) bool {
	isAnswered := true
	can := h.lender.CanOverdraw(h.loan, h.asking(ctx, state, &isAnswered))
	return can || !isAnswered
}

// asking returns the lender's way to query one of the known states. That clears isAnswered if an answer is missing.
func (h *healthReader) asking(ctx context.Context, state map[chain.Query]chain.Answer, isAnswered *bool) protocol.Ask {
	return func(queries ...chain.Query) []chain.Answer {
		h.fetch(ctx, queries)
		var answers []chain.Answer
		for _, query := range queries {
			*isAnswered = *isAnswered && len(state[query]) >= wordSize
			answers = append(answers, state[query])
		}
		return answers
	}
}

func (h *healthReader) fetch(ctx context.Context, queries []chain.Query) {
	missing := slices.DeleteFunc(slices.Clone(queries), func(query chain.Query) bool {
		_, isKnown := h.known.after[query]
		return isKnown
	})
	if len(missing) == 0 || h.err != nil {
		return
	}
	answers, err := h.engine.compare(ctx, missing)
	h.err = err
	maps.Copy(h.known.before, answers.before)
	maps.Copy(h.known.after, answers.after)
}

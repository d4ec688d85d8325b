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
func loanHealths(ctx context.Context, f *facts, done execution) ([]job.LoanHealth, error) {
	lenders := protocols.LendersOn(f.state.Network)
	var healths []job.LoanHealth
	for _, address := range slices.SortedFunc(maps.Keys(lenders), common.Address.Cmp) {
		lender := lenders[address]
		for _, health := range loansAt(f, done.run, address, lender) {
			if len(healths) == maxLoans {
				return nil, fmt.Errorf("it changes more than the limit of %d loans", maxLoans)
			}
			reader := healthReader{engine: done.engine, lender: lender, loan: health.Loan, known: newComparison()}
			health.After = reader.healthIn(ctx, reader.known.after)
			health.Before = reader.healthIn(ctx, reader.known.before)
			if reader.err != nil {
				return nil, reader.err
			}
			healths = append(healths, health)
		}
	}
	return healths, nil
}

// loansAt returns the loans of our accounts at one lender that a run may have weakened. Their health is not yet read.
func loansAt(f *facts, r *run, address common.Address, lender *protocol.Lender) []job.LoanHealth {
	var loans []job.LoanHealth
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
	for _, reading := range f.job.Meaning.Readings {
		if lender.HasSilentLoans && reading.IsTo(address) {
			add(job.LoanHealth{Loan: job.Loan{Lender: address, Borrower: reading.From}})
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
	factor := h.lender.Health(h.loan, func(queries ...chain.Query) []chain.Answer {
		h.fetch(ctx, queries)
		var answers []chain.Answer
		for _, query := range queries {
			isAnswered = isAnswered && len(state[query]) >= wordSize
			answers = append(answers, state[query])
		}
		return answers
	})
	if !isAnswered {
		return nil
	}
	return &factor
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

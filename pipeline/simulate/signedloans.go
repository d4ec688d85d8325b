package simulate

import (
	"cmp"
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

// loansSignedAway returns the loans of ours whose lender's receipts a signature lets others take.
func loansSignedAway(ctx context.Context, f *facts, moves []verdict.Transfer) ([]job.LoanHealth, error) {
	given := tokensSignedAway(f, moves)
	lenders := protocols.LendersOn(f.state.Network)
	asker := &blockAsker{state: f.state}
	var loans []job.LoanHealth
	for _, address := range slices.SortedFunc(maps.Keys(lenders), common.Address.Cmp) {
		lender := lenders[address]
		for _, holder := range slices.SortedFunc(maps.Keys(given), common.Address.Cmp) {
			if lender.IssuesAny == nil || !lender.IssuesAny(address, given[holder], asker.asking(ctx)) {
				continue
			}
			if len(loans) == maxLoans {
				return nil, fmt.Errorf("it changes more than the limit of %d loans", maxLoans)
			}
			loans = append(loans, asker.signedAway(ctx, lender, job.Loan{Lender: address, Borrower: holder}))
		}
	}
	return loans, asker.err
}

// loansUnderMaximum returns the loans of ours at one lender whose receipts a request's calls may take more of than in its run.
// It asks the run's engine, which has the code of those tokens already.
func loansUnderMaximum(ctx context.Context, f *facts, e engine, address common.Address, bounds []job.Bound) ([]job.LoanHealth, error) {
	lender := protocols.LendersOn(f.state.Network)[address]
	if lender.IssuesAny == nil {
		return nil, nil
	}
	given := tokensUnderMaximum(f, bounds)
	reader := healthReader{engine: e, known: newComparison()}
	ask := reader.asking(ctx, reader.known.before, new(bool))
	var loans []job.LoanHealth
	for _, holder := range slices.SortedFunc(maps.Keys(given), common.Address.Cmp) {
		if lender.IssuesAny(address, given[holder], ask) {
			loans = append(loans, job.LoanHealth{Loan: job.Loan{Lender: address, Borrower: holder}, IsDrawnOn: true, IsSignedAway: true})
		}
	}
	return loans, reader.err
}

// tokensSignedAway returns what a signature lets others take from each of our accounts.
// An allowance is left out: one for a stranger never passes, and a trusted spender's is judged when a request spends it.
func tokensSignedAway(f *facts, moves []verdict.Transfer) map[common.Address][]common.Address {
	given := slices.Clone(moves)
	for _, grant := range f.job.Meaning.Grants {
		if grant.Kind == verdict.Permit2Transfer {
			given = append(given, verdict.Transfer{Token: grant.Token, From: grant.Owner, To: grant.Spender, Amount: grant.Amount})
		}
	}
	return possibleReceipts(f, given)
}

// tokensUnderMaximum returns what a request's calls may take more of once they are mined than in its run.
func tokensUnderMaximum(f *facts, bounds []job.Bound) map[common.Address][]common.Address {
	var given []verdict.Transfer
	for _, exchange := range f.job.Meaning.Exchanges {
		for _, outlay := range exchange.Gives {
			most := cmp.Or(outlay.Most, &protocol.Highest)
			given = append(given, verdict.Transfer{Token: outlay.Token, From: exchange.Payer, Amount: *most})
		}
	}
	for _, ceiling := range f.job.Meaning.Ceilings {
		given = append(given, verdict.Transfer{Token: ceiling.Token, From: ceiling.Call.From, Amount: ceiling.Most})
	}
	for _, refund := range f.job.Meaning.Refunds {
		given = append(given, verdict.Transfer{Token: refund.Token, From: refund.Safe, Amount: refund.Most})
	}
	for _, bound := range bounds {
		for _, exposure := range bound.Allowances {
			given = append(given, verdict.Transfer{Token: exposure.Token, From: bound.From, Amount: exposure.Most})
		}
	}
	return possibleReceipts(f, given)
}

// possibleReceipts returns, for each of our accounts, the tokens that it gives which could be a lender's receipts.
func possibleReceipts(f *facts, given []verdict.Transfer) map[common.Address][]common.Address {
	tokens := map[common.Address][]common.Address{}
	for _, move := range given {
		if move.Amount.Sign() > 0 && f.watches(move.From) && mayBeReceipt(f.state.Network, move.Token) {
			tokens[move.From] = append(tokens[move.From], move.Asset.Address())
		}
	}
	return tokens
}

// mayBeReceipt spares a payment in a built-in token, such as USDC, a round trip. A token that the config lists can be a receipt.
func mayBeReceipt(network *chain.Network, token verdict.Token) bool {
	return token.Asset.IsToken() && !isBuiltInToken(network, token.Asset.Address())
}

func isBuiltInToken(network *chain.Network, address common.Address) bool {
	builtIn := chain.BuiltIn(network.ID)
	return builtIn != nil && builtIn.IsListedToken(verdict.Asset(address))
}

// blockAsker puts a lender's queries to the job's block. It keeps the first error.
type blockAsker struct {
	state *chain.State
	// lacksAnswer is set once a query has gone unanswered.
	lacksAnswer bool
	err         error
}

// signedAway returns a loan with its present health, which is nil if the lender does not answer.
func (a *blockAsker) signedAway(ctx context.Context, lender *protocol.Lender, loan job.Loan) job.LoanHealth {
	a.lacksAnswer = false
	health := job.LoanHealth{Loan: loan, IsDrawnOn: true, IsSignedAway: true}
	factor := lender.Health(loan, a.asking(ctx))
	health.MayOwe = lender.CanOverdraw != nil && lender.CanOverdraw(loan, a.asking(ctx))
	if !a.lacksAnswer {
		health.Before = &factor
		health.After = &factor
	}
	return health
}

func (a *blockAsker) asking(ctx context.Context) protocol.Ask {
	return func(queries ...chain.Query) []chain.Answer {
		var found map[chain.Query]chain.Answer
		if a.err == nil {
			found, a.err = a.state.Ask(ctx, queries...)
		}
		var answers []chain.Answer
		for _, query := range queries {
			a.lacksAnswer = a.lacksAnswer || len(found[query]) < wordSize
			answers = append(answers, found[query])
		}
		return answers
	}
}

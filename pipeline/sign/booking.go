package sign

import (
	"maps"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/pipeline/reconcile"
	"github.com/clearwatch/clearwatch/pipeline/rules"
	"github.com/clearwatch/clearwatch/store/ledger"
	"github.com/clearwatch/clearwatch/verdict"
)

// tryBooking gives the job's events to the ledger, as if its verdict were to be safe, and notes for the rules
// what is then counted. So the rules see exactly what would be booked. If it is not to be, the change set is dropped.
func (j *judgement) tryBooking() {
	facts := &j.facts
	facts.Spends = slices.DeleteFunc(facts.Spending(), func(spend rules.Spend) bool { return j.isApart(spend.Account) })
	var (
		holds  []ledger.Hold
		before []ledger.Usage
	)
	for i, spend := range facts.Spends {
		usage := j.book.Usage(budgetOf(*facts, spend))
		more, isPrepaid := holdsOf(spend, usage)
		holds, before = append(holds, more...), append(before, usage)
		facts.Spends[i].Prepaid = isPrepaid
	}
	for _, funding := range facts.Fundings() {
		if !j.isApart(funding.From) {
			budget := ledger.Budget{Account: funding.To, ChainID: facts.Network.ID, Asset: funding.Budget}
			holds = append(holds, ledger.Hold{Budget: budget, Kind: ledger.Inflow, Party: funding.From, Amount: funding.Amount})
		}
	}
	fee, feesBefore := facts.OwnFee(), j.book.Usage(feeBudgetOf(*facts))
	if fee.Sign() > 0 {
		holds = append(holds, ledger.Hold{Budget: feesBefore.Budget, Amount: fee})
	}

	j.giveEvents(holds)

	for i := range facts.Spends {
		j.count(&facts.Spends[i], before[i])
	}
	if fee.Sign() > 0 {
		facts.Fees = j.countOf(feesBefore, fee)
		if feesBefore.Token.Symbol == "" {
			j.book.Describe(ledger.Description{Budget: feesBefore.Budget, Token: facts.Network.NativeToken()})
		}
	}
}

// isApart reports whether an account's part in a mined transaction is booked by another job.
func (j *judgement) isApart(account common.Address) bool {
	return j.facts.Mined() != nil && slices.Contains(j.facts.Mined().Apart, account)
}

// giveEvents tells the ledger what the job is: a request, something that was sent, or both, as at the gate.
func (j *judgement) giveEvents(holds []ledger.Hold) {
	facts := j.facts
	var block uint64
	if facts.Block != nil {
		block = uint64(facts.Block.Number)
	}
	terms := termsOf(facts, holds)
	if facts.Sent == nil {
		j.book.Authorise(reconcile.AuthorisationOf(facts), block, terms)
		return
	}
	sending := j.past.Sending()
	sending.Block, sending.Terms = block, terms
	sending.Understated = facts.Mined() != nil || !facts.Simulation.Succeeded()
	j.book.Send(sending)
	if facts.Source == verdict.ByGate && facts.Cover == nil {
		j.book.Authorise(reconcile.AuthorisationOf(facts), block, terms)
		j.book.Send(ledger.Sending{ChainID: sending.ChainID, Block: block, Terms: terms, VerdictID: facts.ID, Digest: facts.Digest})
	}
	if facts.Mined() == nil {
		return
	}
	// A reorganisation must bring back all that was signed, even if the transaction failed.
	j.book.Send(ledger.Sending{ChainID: sending.ChainID, Block: block, Terms: termsOf(facts, j.signedHolds())})
	outcome := j.past.Outcome()
	outcome.Spent = holds
	j.book.Mine(outcome)
	// An operation is not given the trace's payments, so coin that another signature paid beside it can pass for its fee.
	if outcome.Tangled && facts.Subject.Kind == verdict.UserOp {
		j.book.MissCoin(outcome.ChainID, *facts.Wallet(), outcome.Block.Number)
	}
	if outcome.Unread {
		j.book.Miss(outcome.ChainID, *facts.Wallet(), outcome.Block.Number)
	}
}

// signedHolds returns what the request's own words let leave.
func (j *judgement) signedHolds() []ledger.Hold {
	var holds []ledger.Hold
	for _, spend := range j.facts.SignedSpending() {
		// A Safe transaction in it is reserved under the Safe's nonce, which a failure leaves alone.
		if !j.isApart(spend.Account) && !slices.Contains(j.facts.Meaning.SignedSafes, spend.Account) {
			holds = append(holds, ledger.Hold{Budget: budgetOf(j.facts, spend), Amount: spend.Amount})
		}
	}
	return holds
}

func (j *judgement) countOf(before ledger.Usage, own verdict.Amount) rules.Count {
	after := j.book.Usage(before.Budget)
	return rules.Count{
		Counted: after.Counted(), Base: before.Base, Allowed: before.Allowances,
		Reserved: before.Reserved.Min(after.Reserved.Minus(own)).Max(verdict.Amount{}),
		Rises:    after.Counted().Cmp(before.Counted()) > 0,
		Largest:  func() string { return j.view.Ledger(j.facts.Now).Largest(before.Budget) },
	}
}

// count also notes what the account holds, which the next default budget goes by.
func (j *judgement) count(spend *rules.Spend, before ledger.Usage) {
	isPrepaid := spend.Prepaid
	spend.Count = j.countOf(before, spend.Amount)
	spend.Prepaid = isPrepaid
	spend.Funded, spend.Funders = j.fundersOf(before)

	description := ledger.Description{Budget: before.Budget, Token: spend.Token, Base: before.Base}
	if spend.Balance != nil && spend.Direct.Sign() > 0 {
		description.Base = spend.Holdings()
	}
	j.book.Describe(description)
}

// fundersOf follows the funds of a budget back through the operator's other accounts.
func (j *judgement) fundersOf(usage ledger.Usage) (funded verdict.Amount, funders []rules.Funder) {
	for _, amount := range usage.Inflows {
		funded = funded.Plus(amount)
	}
	for queue := []ledger.Usage{usage}; len(queue) > 0; queue = queue[1:] {
		inflows := queue[0].Inflows
		for _, account := range slices.SortedFunc(maps.Keys(inflows), common.Address.Cmp) {
			i := slices.IndexFunc(funders, func(funder rules.Funder) bool { return funder.Account == account })
			switch {
			case account == usage.Budget.Account:
			case i >= 0:
				funders[i].Passed = funders[i].Passed.Plus(inflows[account])
			default:
				budget := usage.Budget
				budget.Account = account
				theirs := j.book.Usage(budget)
				funders = append(funders, rules.Funder{Account: account, Passed: inflows[account], Counted: theirs.Counted(), Base: theirs.Base})
				queue = append(queue, theirs)
			}
		}
	}
	return funded, funders
}

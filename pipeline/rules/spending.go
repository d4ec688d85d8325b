package rules

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// Spend is the most that a request can take from one budget of one account. Once it is mined, it is what it did take.
type Spend struct {
	Account common.Address
	Budget  verdict.Asset // what it is booked under
	verdict.Token
	Amount  verdict.Amount
	Balance *verdict.Amount // before the request; nil if it is not known

	// Direct is the part of Amount that the default budget is checked for. The rest is the worth
	// of shares, which have a default budget of their own, or a fee in an asset that is only passed through.
	Direct verdict.Amount
	// Unlogged is the part of Amount that no transfer of the account's own would show in a receipt.
	Unlogged verdict.Amount
	// PaidOut is the part of Unlogged that comes out of a position, and not out of the account's balance.
	PaidOut verdict.Amount
	// Allowances are the part of Amount that spenders may take later.
	Allowances []verdict.Approval
	// Pulled is what spenders take, in this request, of the allowances that they had.
	Pulled map[common.Address]verdict.Amount

	Count
}

// Count is what the ledger holds against a budget once the request is in it.
type Count struct {
	Counted  verdict.Amount // what left in the last 24 hours, and all that is reserved
	Reserved verdict.Amount // by other requests
	Base     verdict.Amount // the holdings, as of the last booking
	// Rises is false if the request adds nothing, as when a rival for its nonce has reserved as much.
	Rises bool
	// Prepaid is set if all of it is taken under allowances that are reserved already.
	Prepaid bool
	// Allowed is the part of Reserved that spenders can take, by spender.
	Allowed map[common.Address]verdict.Amount
	// Funders are the operator's other accounts whose funds have come to this one, directly or not.
	Funders []Funder
	Funded  verdict.Amount // how much has come from them
	// Largest finds the verdict that has the most reserved. It is called only for a finding.
	Largest func() string
}

// Funder is an account of the operator's that has passed funds on to another in the last 24 hours.
type Funder struct {
	Account       common.Address
	Passed        verdict.Amount
	Counted, Base verdict.Amount // of its own budget
}

// Holdings is what the default budget is a quarter of: the balance, and what has
// left it in the last 24 hours. What is only reserved is still in the balance.
func (s Spend) Holdings() verdict.Amount {
	earlier := s.Counted.Minus(s.Amount).Max(verdict.Amount{})
	return s.Base.Max(*s.Balance).Min(s.Balance.Plus(earlier))
}

// spending gathers the spends of a request, one for each budget.
type spending struct {
	Facts
	spends []*Spend
}

// Spending returns what the request would take from each budget.
func (f Facts) Spending() []Spend {
	s := spending{Facts: f}
	for _, flow := range f.outflows() {
		spend := s.on(flow.holder, flow.Token)
		spend.add(flow)
		// What only comes in during a run raises no budget: anyone can lend that, and take it back before the request is sent.
		if spend.Balance != nil && f.Mined() != nil {
			spend.Balance = new(spend.Balance.Plus(flow.in))
		}
		// A share also counts as the asset behind it. What is redeemed in another's favour is counted as that asset already.
		if worth := f.worthOf(flow.holder, flow.Token, flow.out.Minus(flow.paidOutFor).Max(flow.signed)); worth.out.Sign() > 0 {
			worth.indirect = worth.out
			worth.unlogged = f.worthOf(flow.holder, flow.Token, flow.unlogged).out.Min(worth.out)
			worth.paidOut = f.worthOf(flow.holder, flow.Token, flow.paidOut).out.Min(worth.unlogged)
			s.on(flow.holder, worth.Token).add(worth)
		}
	}
	for _, grant := range f.grants() {
		if f.CountsWhenGiven(grant.Approval) {
			s.addGrant(grant)
		}
	}
	s.addPulls()
	var spends []Spend
	for _, spend := range s.spends {
		if spend.Amount.Sign() > 0 {
			spends = append(spends, *spend)
		}
	}
	return spends
}

// SignedSpending returns what the request's own words let leave, whatever a run did.
func (f Facts) SignedSpending() []Spend {
	var spends []Spend
	for _, flow := range f.signedMaximums() {
		spends = append(spends, Spend{Account: flow.holder, Budget: f.budgetFor(flow.holder, flow.Asset), Token: flow.Token, Amount: flow.out})
	}
	return spends
}

func (s *Spend) add(flow traffic) {
	s.Amount = s.Amount.Plus(flow.out)
	s.Direct = s.Direct.Plus(flow.out.Minus(flow.indirect))
	s.Unlogged = s.Unlogged.Plus(flow.unlogged)
	s.PaidOut = s.PaidOut.Plus(flow.paidOut)
}

// on returns the spend that a token of an account falls under.
func (s *spending) on(account common.Address, token verdict.Token) *Spend {
	budget := s.budgetFor(account, token.Asset)
	for _, spend := range s.spends {
		if spend.Account == account && spend.Budget == budget {
			return spend
		}
	}
	spend := &Spend{
		Account: account, Budget: budget, Token: token,
		Balance: s.balanceUnder(account, token), Pulled: map[common.Address]verdict.Amount{},
	}
	s.spends = append(s.spends, spend)
	return spend
}

// CountsWhenGiven leaves a trusted spender's allowance to count when a request
// spends it. A signed transfer is a payment, which others settle with no request.
func (f Facts) CountsWhenGiven(grant verdict.Approval) bool {
	if grant.Kind == verdict.Permit2Transfer {
		return len(f.Meaning.Exchanges) == 0 // an order counts by what it gives
	}
	return grant.Kind != verdict.Operator && !f.trustsWith(grant)
}

// addGrant counts all that is signed, since the balance can grow. Only an allowance with no real bound counts as the balance.
func (s *spending) addGrant(grant job.Grant) {
	amount := s.standing(grant)
	if grant.Unlimited && grant.Kind != verdict.Permit2Transfer {
		held, _ := s.sim().Holding(grant.Owner, grant.Token)
		amount = amount.Min(held.Before.Plus(held.Delta))
	}
	spend := s.on(grant.Owner, grant.Token)
	spend.add(traffic{out: amount})
	if worth := s.worthOf(grant.Owner, grant.Token, amount); worth.out.Sign() > 0 {
		worth.indirect = worth.out
		s.on(grant.Owner, worth.Token).add(worth)
	}
	if grant.Kind == verdict.Allowance || grant.Kind == verdict.Permit2Allowance {
		grant.Amount = amount
		spend.Allowances = append(spend.Allowances, grant.Approval)
	}
}

// standing is what is left of a grant after the run, which may itself have used it up or taken it back.
func (f Facts) standing(grant job.Grant) verdict.Amount {
	for _, account := range f.sim().Accounts {
		i := slices.IndexFunc(account.Approvals, grant.SameRight)
		if i < 0 || account.Account != grant.Owner || grant.Kind == verdict.Permit2Transfer {
			continue
		}
		left := account.Approvals[i].Amount
		if f.Subject.Kind == verdict.Batch { // whose later calls need never be sent
			taken := f.flow(grant.Token, func(t verdict.Transfer) bool { return t.From == grant.Owner })
			left = left.Max(grant.Amount.Minus(taken))
		}
		return left
	}
	return grant.Amount
}

// addPulls notes what leaves through allowances, which may have been counted when they were given.
func (s *spending) addPulls() {
	pull := func(owner common.Address, token verdict.Token, spender common.Address, amount verdict.Amount) {
		if amount.Sign() > 0 {
			pulled := s.on(owner, token).Pulled
			pulled[spender] = pulled[spender].Plus(amount)
		}
	}
	for _, account := range s.sim().Accounts {
		for _, approval := range account.Approvals {
			if approval.Kind != verdict.Allowance {
				continue
			}
			before, isPermit := approval.Previous, sameRight(account.Account, approval)
			if i := slices.IndexFunc(s.Meaning.Grants, isPermit); i >= 0 && s.Meaning.Grants[i].Signed {
				before = s.Meaning.Grants[i].Amount
			} else if i >= 0 {
				continue // the request sets it, so a fall says nothing of what was taken
			}
			pull(account.Account, approval.Token, approval.Spender, before.Minus(approval.Amount))
		}
	}
	for _, order := range s.Meaning.Exchanges {
		for _, outlay := range order.Gives {
			if order.Spender != nobody && outlay.Most != nil {
				pull(order.Payer, outlay.Token, order.Spender, *outlay.Most)
			}
		}
	}
}

// worthOf returns an amount of a share as the asset behind it, or nothing for a token that is no share or has a limit of its own.
func (f Facts) worthOf(holder common.Address, token verdict.Token, amount verdict.Amount) traffic {
	worth := traffic{holder: holder}
	for range job.MaxShareDepth {
		backing, isShare := f.sim().Backings[token.Asset]
		_, limited := f.Policy.LimitOn(f.Network, holder, token.Asset)
		if !isShare || limited || amount.Sign() <= 0 {
			break
		}
		token, amount = backing.Asset, backing.Of(amount)
		worth.Token, worth.out = token, amount
	}
	return worth
}

func (f Facts) budgetFor(account common.Address, asset verdict.Asset) verdict.Asset {
	return f.Policy.BudgetFor(f.Network, account, asset)
}

// balanceUnder returns what an account held of all that shares a token's budget, or nil if that is not known.
func (f Facts) balanceUnder(account common.Address, token verdict.Token) *verdict.Amount {
	var total *verdict.Amount
	for _, held := range f.sim().Holdings {
		isTwin := held.Asset != token.Asset && f.unwrapped(held.Asset) == f.unwrapped(token.Asset) &&
			f.budgetFor(account, held.Asset) == f.budgetFor(account, token.Asset)
		if held.Holder != account || held.Key() != token.Key() && !isTwin {
			continue
		}
		if total == nil {
			total = new(verdict.Amount)
		}
		*total = total.Plus(held.Before)
	}
	return total
}

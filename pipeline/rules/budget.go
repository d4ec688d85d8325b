package rules

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/pipeline"
	"github.com/clearwatch/clearwatch/verdict"
)

// Spend is what a request takes from one budget of one account.
type Spend struct {
	Account common.Address
	Budget  verdict.Asset // what it is booked under
	verdict.Token
	Amount  verdict.Amount
	Balance *verdict.Amount // before the request; nil if it is not known

	// Allowed is the part of Amount that is given as an allowance, by spender.
	// Pulled is what spenders take in this request of the allowances that they had.
	Allowed, Pulled map[common.Address]verdict.Amount

	// From the ledger.
	Spent verdict.Amount // in the last 24 hours, leaving out what this request would replace
	Base  verdict.Amount // the most that the account held in that time
}

// Holdings is what the default budget is a quarter of: the balance, and what has
// left it in the last 24 hours. What is only reserved is still in the balance.
func (s Spend) Holdings() verdict.Amount {
	return s.Base.Max(*s.Balance).Min(s.Balance.Plus(s.Spent))
}

// Spending returns what the request would take from each budget.
func (f Facts) Spending() (spends []Spend) {
	at := func(account common.Address, token verdict.Token) *Spend {
		budget := f.budgetFor(account, token.Asset)
		i := slices.IndexFunc(spends, func(s Spend) bool { return s.Account == account && s.Budget == budget })
		if i < 0 {
			i, spends = len(spends), append(spends, Spend{
				Account: account, Budget: budget, Token: token, Allowed: map[common.Address]verdict.Amount{}, Pulled: map[common.Address]verdict.Amount{},
			})
			spends[i].Balance = f.balanceUnder(account, token)
		}
		return &spends[i]
	}
	for _, flow := range f.outflows() {
		spend := at(flow.holder, flow.Token)
		if spend.Amount = spend.Amount.Plus(flow.out); spend.Balance != nil {
			spend.Balance = new(spend.Balance.Plus(flow.in))
		}
	}
	for _, account := range f.sim().Accounts {
		for _, approval := range account.Approvals {
			if taken := approval.Previous.Minus(approval.Amount); taken.Sign() > 0 && approval.Kind == verdict.Allowance {
				at(account.Account, approval.Token).Pulled[approval.Spender] = taken
			}
		}
	}
	for _, grant := range f.grants() {
		// A spender cannot take more than there is.
		if held, ok := f.sim().Holding(grant.Owner, grant.Token); ok && f.countsWhenGiven(grant) {
			spend, standing := at(grant.Owner, grant.Token), f.standing(grant).Min(held.Before.Plus(held.Delta))
			spend.Amount, spend.Allowed[grant.Spender] = spend.Amount.Plus(standing), standing
		}
	}
	return slices.DeleteFunc(spends, func(s Spend) bool { return s.Amount.Sign() <= 0 })
}

// countsWhenGiven leaves a trusted spender's allowance to count when a request
// spends it. A signed transfer is a payment, which others settle with no request.
func (f Facts) countsWhenGiven(grant pipeline.Grant) bool {
	if grant.Kind == verdict.Permit2Transfer {
		return len(f.Meaning.Exchanges) == 0 // an order counts by what it gives
	}
	return grant.Kind != verdict.Operator && !f.trustsSpender(grant.Spender)
}

// budgetFor books the wrapped coin under the coin, unless it has a limit of its own.
func (f Facts) budgetFor(account common.Address, asset verdict.Asset) verdict.Asset {
	if limit, ok := f.Policy.LimitOn(f.Network, account, asset); ok {
		return limit.Asset
	}
	return f.unwrapped(asset)
}

// balanceUnder returns what an account held of all that shares a token's budget, or nil if that is not known.
func (f Facts) balanceUnder(account common.Address, token verdict.Token) *verdict.Amount {
	held, ok := f.sim().Holding(account, token)
	if !ok {
		return nil
	}
	for _, other := range f.sim().Holdings {
		if other.Holder == account && other.Asset != token.Asset && f.unwrapped(other.Asset) == f.unwrapped(token.Asset) &&
			f.budgetFor(account, other.Asset) == f.budgetFor(account, token.Asset) {
			held.Before = held.Before.Plus(other.Before)
		}
	}
	return &held.Before
}

// standing is what is left of a grant after the run, which may itself have used it up.
func (f Facts) standing(grant pipeline.Grant) verdict.Amount {
	for _, account := range f.sim().Accounts {
		if i := slices.IndexFunc(account.Approvals, grant.SameRight); i >= 0 && account.Account == grant.Owner {
			return account.Approvals[i].Amount
		}
	}
	return grant.Amount
}

func budgets(f Facts) (found findings) {
	for _, spend := range f.Spends {
		limit, limited := f.Policy.LimitOn(f.Network, spend.Account, spend.Asset)
		day, unit := spend.Spent.Plus(spend.Amount), verdict.Token{Asset: spend.Asset, Symbol: spend.Symbol}.Name()
		leave, remedy, hardRemedy := "would leave ", "the operator can approve it", "wait, or send less"
		switch {
		case f.Sent != nil && f.Source != verdict.ByGate:
			leave, remedy, hardRemedy = "leaves ", "check that this was meant", "check that this was meant"
		case len(spend.Allowed) > 0:
			leave = "could leave "
		}
		switch leave += f.name(spend.Account); {
		case spend.Amount.Sign() <= 0:
		case exceeds(day, limit.HardCap, spend.Token):
			found = append(found, spendLimit.reject("With this, %s %s within 24 hours, over its hard cap of %s %s; %s.", spend.Quantity(day), leave, limit.HardCap, unit, hardRemedy)...)
		case exceeds(spend.Amount, limit.PerRequest, spend.Token):
			found = append(found, spendLimit.review("%s %s at once, over its limit of %s %s for one request; %s.", spend.Quantity(spend.Amount), leave, limit.PerRequest, unit, remedy)...)
		case exceeds(day, limit.PerDay, spend.Token):
			found = append(found, spendLimit.review("With this, %s %s within 24 hours, over its limit of %s %s; %s.", spend.Quantity(day), leave, limit.PerDay, unit, remedy)...)
		case limited && limit.PerDay != "":
		case spend.TokenID != nil:
			found = append(found, spendLimit.review("%s %s, which has no daily limit for that collection; %s, or set limits for the wallet.", spend.Quantity(spend.Amount), leave, remedy)...)
		case spend.Balance != nil && day.Share(4, 1).Cmp(spend.Holdings()) > 0:
			found = append(found, spendLimit.review("With this, %s %s within 24 hours, over the default budget of a quarter of %s; %s, or set limits for the wallet.",
				spend.Quantity(day), leave, spend.Quantity(spend.Holdings()), remedy)...)
		}
	}
	return found
}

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
		budget := token.Asset
		if limit, ok := f.Policy.LimitOn(f.Network, account, token.Asset); ok {
			budget = limit.Asset
		}
		i := slices.IndexFunc(spends, func(s Spend) bool { return s.Account == account && s.Budget == budget })
		if i < 0 {
			i, spends = len(spends), append(spends, Spend{
				Account: account, Budget: budget, Token: token, Allowed: map[common.Address]verdict.Amount{}, Pulled: map[common.Address]verdict.Amount{},
			})
			if held, ok := f.sim().Holding(account, token); ok {
				spends[i].Balance = &held.Before
			}
		}
		return &spends[i]
	}
	for _, loss := range f.outflows() {
		spend := at(loss.Holder, loss.Token)
		spend.Amount = spend.Amount.Plus(loss.Delta.Abs())
		if spend.Balance != nil {
			spend.Balance = new(spend.Balance.Plus(f.wrappedInto(loss.Holder, loss.Token)))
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
		// What a trusted spender may take counts when it is taken. A spender cannot take more than there is.
		if held, ok := f.sim().Holding(grant.Owner, grant.Token); ok && !f.trustsSpender(grant.Spender) && grant.Kind != verdict.Operator {
			spend, standing := at(grant.Owner, grant.Token), f.standing(grant).Min(held.Before.Plus(held.Delta))
			spend.Amount, spend.Allowed[grant.Spender] = spend.Amount.Plus(standing), standing
		}
	}
	return slices.DeleteFunc(spends, func(s Spend) bool { return s.Amount.Sign() <= 0 })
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

// outflows returns each account's losses, apart from wraps, redemptions and moves
// between the operator's addresses. No gain offsets a loss of something else: a
// swap through a thief's pool returns something too.
func (f Facts) outflows() (outflows []pipeline.Holding) {
	if !f.Simulation.Succeeded() { // so the request's own word is all there is
		for _, t := range f.Meaning.Transfers {
			if f.guarded(t.From) && !f.ours(t.To) {
				outflows = append(outflows, pipeline.Holding{Holder: t.From, AssetChange: verdict.AssetChange{Token: t.Token, Delta: t.Amount}})
			}
		}
		return outflows
	}
	for _, account := range f.sim().Accounts {
		changes := slices.Clone(account.Assets)
		for _, t := range account.Transfers {
			if !f.staysOurs(t, account) || t.From == t.To {
				continue
			}
			i := slices.IndexFunc(changes, func(c verdict.AssetChange) bool { return c.Key() == t.Key() })
			if i < 0 {
				i, changes = len(changes), append(changes, verdict.AssetChange{Token: t.Token})
			}
			if t.From == account.Account {
				changes[i].Delta = changes[i].Delta.Plus(t.Amount)
			} else {
				changes[i].Delta = changes[i].Delta.Minus(t.Amount)
			}
		}
		for _, change := range changes {
			if change.Delta.Sign() < 0 {
				outflows = append(outflows, pipeline.Holding{Holder: account.Account, AssetChange: change})
			}
		}
	}
	return outflows
}

func (f Facts) staysOurs(t verdict.Transfer, account verdict.AccountChanges) bool {
	switch {
	case f.ours(t.From) && f.ours(t.To):
		return true
	case t.Asset == verdict.Native:
		return f.Network.IsWrapped(verdict.Asset(t.From)) || f.Network.IsWrapped(verdict.Asset(t.To))
	case f.Network.IsWrapped(t.Asset):
		return t.From == nobody || t.To == nobody
	}
	// A receipt that is burnt for the asset behind it, or a debt that is burnt by repaying it, goes to nobody.
	return t.To == nobody && f.Network.Canonical(t.Asset.Address()).Role == "" &&
		slices.ContainsFunc(account.Assets, func(c verdict.AssetChange) bool { return c.Asset != t.Asset && f.isEstablished(c.Asset, account) })
}

// isEstablished keeps a token that is minted for the occasion from passing for the asset behind a receipt.
func (f Facts) isEstablished(asset verdict.Asset, account verdict.AccountChanges) bool {
	return slices.ContainsFunc(account.Transfers, func(t verdict.Transfer) bool {
		other := t.From
		if other == account.Account {
			other = t.To
		}
		return t.Asset == asset && other != nobody && (asset == verdict.Native || f.Network.Canonical(asset.Address()).Role != "" || f.trusted(other) || f.trusted(asset.Address()))
	})
}

// wrappedInto returns what wraps and unwraps add to a balance within the request.
func (f Facts) wrappedInto(holder common.Address, token verdict.Token) verdict.Amount {
	return f.flow(token, func(t verdict.Transfer) bool {
		return t.To == holder && (f.Network.IsWrapped(t.Asset) && t.From == nobody || t.Asset == verdict.Native && f.Network.IsWrapped(verdict.Asset(t.From)))
	})
}

func budgets(f Facts) (found findings) {
	const remedy = "the operator can approve it, or set limits for the wallet"
	for _, spend := range f.Spends {
		limit, limited := f.Policy.LimitOn(f.Network, spend.Account, spend.Asset)
		day, leave := spend.Spent.Plus(spend.Amount), "would leave "+f.name(spend.Account)
		if len(spend.Allowed) > 0 {
			leave = "could leave " + f.name(spend.Account)
		}
		switch {
		case spend.Amount.Sign() <= 0:
		case exceeds(day, limit.HardCap, spend.Token):
			found = append(found, spendLimit.reject("With this, %s %s within 24 hours, over its hard cap of %s; wait, or send less.", spend.Quantity(day), leave, limit.HardCap)...)
		case exceeds(spend.Amount, limit.PerRequest, spend.Token):
			found = append(found, spendLimit.review("%s %s at once, over its limit of %s for one request; the operator can approve it.", spend.Quantity(spend.Amount), leave, limit.PerRequest)...)
		case exceeds(day, limit.PerDay, spend.Token):
			found = append(found, spendLimit.review("With this, %s %s within 24 hours, over its limit of %s; the operator can approve it.", spend.Quantity(day), leave, limit.PerDay)...)
		case limited && limit.PerDay != "":
		case spend.TokenID != nil:
			found = append(found, spendLimit.review("%s %s, which has no daily limit for that collection; %s.", spend.Quantity(spend.Amount), leave, remedy)...)
		case spend.Balance != nil && day.Share(4, 1).Cmp(spend.Holdings()) > 0:
			found = append(found, spendLimit.review("With this, %s %s within 24 hours, over the default budget of a quarter of %s; %s.",
				spend.Quantity(day), leave, spend.Quantity(spend.Holdings()), remedy)...)
		}
	}
	return found
}

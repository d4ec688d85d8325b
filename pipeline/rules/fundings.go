package rules

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/verdict"
)

// Funding is a move from one of the operator's accounts to another.
type Funding struct {
	From, To common.Address
	Budget   verdict.Asset
	Amount   verdict.Amount
}

// Fundings returns what the request moves between the operator's accounts, directly or by way of a contract.
func (f Facts) Fundings() []Funding {
	var fundings []Funding
	for _, account := range f.sim().Accounts {
		for _, t := range account.Transfers {
			if t.To != account.Account || !f.ours(t.To) {
				continue
			}
			worth := f.worthOf(t.To, t.Token, t.Amount)
			for _, funder := range f.fundersOf(t) {
				fundings = append(fundings, Funding{funder, t.To, f.budgetFor(t.To, t.Asset), t.Amount})
				if worth.out.Sign() > 0 {
					fundings = append(fundings, Funding{funder, t.To, f.budgetFor(t.To, worth.Asset), worth.out})
				}
			}
		}
	}
	return fundings
}

// fundersOf returns the operator's other accounts whose funds a transfer may be. What a contract pays, as on a withdrawal,
// comes from each account that has it pay this recipient. That need not be the one that sends the request.
func (f Facts) fundersOf(t verdict.Transfer) []common.Address {
	funders := []common.Address{t.From}
	if !f.ours(t.From) && f.Subject.Concerns == nil {
		funders = f.causesOf(t)
	}
	return slices.DeleteFunc(funders, func(funder common.Address) bool { return funder == t.To || !f.ours(funder) })
}

// causesOf returns the accounts on whose behalf a contract may have made a transfer.
func (f Facts) causesOf(t verdict.Transfer) []common.Address {
	var causes []common.Address
	for _, credit := range f.credits() {
		if credit.To == t.To {
			causes = append(causes, credit.Payer)
		}
	}
	isAlike := func(move verdict.Transfer) bool { return move.To == t.To && move.Key() == t.Key() }
	for _, call := range f.unstatedCalls() {
		if slices.ContainsFunc(call.Moves, isAlike) {
			causes = append(causes, call.From)
		}
	}
	// An account that the request does not act for can have caused nothing itself.
	if !slices.Contains(f.Meaning.Actors, t.To) {
		causes = append(causes, *f.Wallet())
	}
	slices.SortFunc(causes, common.Address.Cmp)
	return slices.Compact(causes)
}

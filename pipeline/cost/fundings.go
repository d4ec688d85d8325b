package cost

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// Funding is a move from one of the operator's accounts to another. It costs nothing, but brings no new default budget.
type Funding struct {
	From, To common.Address
	Budget   verdict.Asset
	Amount   verdict.Amount
}

// Fundings returns what a request moves between the operator's accounts, directly or by way of a contract.
func Fundings(f job.Facts) []Funding {
	var fundings []Funding
	for _, account := range f.Run().Accounts {
		for _, t := range account.Transfers {
			if t.To == account.Account && f.IsOurs(t.To) {
				fundings = append(fundings, fundingsIn(f, t)...)
			}
		}
	}
	if f.Mined() != nil {
		return fundings
	}
	// A refund's maximum stands beside what the run refunds, since that cannot be told from a payment by the Safe's call.
	for _, refund := range f.Meaning.Refunds {
		if f.IsOurs(refund.Safe) && f.IsOurs(refund.Receiver) {
			fundings = append(fundings, fundingsIn(f, largestTransferOf(refund))...)
		}
	}
	for _, credit := range f.Credits() {
		if credit.Unbounded && credit.To != credit.Payer && f.IsOurs(credit.Payer) && f.IsOurs(credit.To) {
			link := Funding{From: credit.Payer, To: credit.To, Budget: AnyAsset(credit.To), Amount: verdict.AmountOf(1)}
			fundings = append(fundings, link)
		}
	}
	return fundings
}

// AnyAsset returns what a payout of all to an account is booked under, since it can bring assets of which its run shows none.
// That is the account's own address, which is no token's. Such a funding names its funder, and its amount means nothing.
func AnyAsset(account common.Address) verdict.Asset { return verdict.Asset(account) }

// fundingsIn counts a share both as itself and as the asset behind it.
func fundingsIn(f job.Facts, t verdict.Transfer) []Funding {
	var fundings []Funding
	add := func(funder common.Address, asset verdict.Asset, amount verdict.Amount) {
		fundings = append(fundings, Funding{From: funder, To: t.To, Budget: f.Policy.BudgetFor(f.Network, t.To, asset), Amount: amount})
	}
	worth := worthOf(f, t.To, t.Token, t.Amount)
	for _, funder := range fundersOf(f, t) {
		add(funder, t.Asset, t.Amount)
		if worth.amount.Sign() > 0 {
			add(funder, worth.Asset, worth.amount)
		}
	}
	return fundings
}

// fundersOf returns the operator's other accounts whose funds a transfer may be. What a contract pays, as on a withdrawal,
// comes from each account that has it pay this recipient. That need not be the one that sends the request.
func fundersOf(f job.Facts, t verdict.Transfer) []common.Address {
	funders := []common.Address{t.From}
	if !f.IsOurs(t.From) && f.Subject.Concerns == nil {
		funders = causesOf(f, t)
	}
	return slices.DeleteFunc(funders, func(funder common.Address) bool { return funder == t.To || !f.IsOurs(funder) })
}

// causesOf returns the accounts on whose behalf a contract may have made a transfer.
func causesOf(f job.Facts, t verdict.Transfer) []common.Address {
	var causes []common.Address
	for _, credit := range f.Credits() {
		if credit.To == t.To {
			causes = append(causes, credit.Payer)
		}
	}
	isAlike := func(move verdict.Transfer) bool { return move.To == t.To && move.Key() == t.Key() }
	for _, call := range slices.Concat(f.Run().Unstated, untracedCalls(f)) {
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

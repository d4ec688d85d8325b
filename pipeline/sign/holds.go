package sign

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/pipeline/cost"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/store/ledger"
	"github.com/clearwatch/clearwatch/verdict"
)

func (j *judgement) budgetOf(account common.Address, asset verdict.Asset) ledger.Budget {
	return ledger.Budget{Account: account, ChainID: j.in.Network.ID, Asset: asset}
}

// holdsOf turns a spend into holds: the allowances that it gives, what some spenders take under
// allowances that are reserved already and so must not count twice, and the rest.
func holdsOf(spend cost.Spend, before ledger.Usage, spenders []common.Address) []ledger.Hold {
	var holds []ledger.Hold
	rest := ledger.Hold{
		Budget: before.Budget, Kind: ledger.Outflow,
		Amount: spend.Amount, Unlogged: spend.Unlogged, PaidOut: spend.PaidOut, Recovered: spend.Recovered,
	}
	for _, allowance := range spend.Allowances {
		holds = append(holds, ledger.Hold{
			Budget: before.Budget, Kind: ledger.Allowance, Party: allowance.Spender, Amount: allowance.Amount,
			Right: &ledger.Right{Token: allowance.Asset, Kind: allowance.Kind},
		})
		rest.Amount = rest.Amount.Minus(allowance.Amount)
	}
	for _, backing := range spend.Backings {
		allowance := backing.Allowance
		holds = append(holds, ledger.Hold{
			Budget: before.Budget, Kind: ledger.Backing, Party: allowance.Spender, Amount: backing.Worth, Recovered: backing.Recovered,
			Right: &ledger.Right{Token: allowance.Asset, Kind: allowance.Kind},
		})
		rest.Amount = rest.Amount.Minus(backing.Worth)
		rest.Recovered = rest.Recovered.Minus(backing.Recovered)
	}
	for _, spender := range slices.SortedFunc(slices.Values(spenders), common.Address.Cmp) {
		pull := splitOff(&rest, spend.Pulled[spender])
		pull.Kind = ledger.Pull
		pull.Party = spender
		holds = append(holds, pull)
	}
	if rest.Amount.Sign() > 0 {
		holds = append(holds, splitOff(&rest, rest.Amount))
	}
	return holds
}

// splitOff takes up to an amount out of a hold, its unlogged and recovered parts first.
func splitOff(whole *ledger.Hold, most verdict.Amount) ledger.Hold {
	part := *whole
	part.Amount = whole.Amount.Min(most)
	part.Unlogged = whole.Unlogged.Min(part.Amount)
	part.PaidOut = whole.PaidOut.Min(part.Unlogged)
	part.Recovered = whole.Recovered.Min(part.Amount)
	whole.Recovered = whole.Recovered.Minus(part.Recovered)
	whole.Amount = whole.Amount.Minus(part.Amount)
	whole.Unlogged = whole.Unlogged.Minus(part.Unlogged)
	whole.PaidOut = whole.PaidOut.Minus(part.PaidOut)
	return part
}

// inflowHolds records what moves between the operator's accounts.
func (j *judgement) inflowHolds() []ledger.Hold {
	var holds []ledger.Hold
	for _, funding := range cost.Fundings(j.in.Facts) {
		if !j.isBookedApart(funding.From) {
			budget := j.budgetOf(funding.To, funding.Budget)
			holds = append(holds, ledger.Hold{Budget: budget, Kind: ledger.Inflow, Party: funding.From, Amount: funding.Amount})
		}
	}
	return holds
}

// purchaseHolds records what a mined transaction has bought of tokens that have no price.
func (j *judgement) purchaseHolds() []ledger.Hold {
	var holds []ledger.Hold
	for _, purchase := range cost.Purchases(j.in.Facts) {
		if !j.isBookedApart(purchase.Account) {
			budget := j.budgetOf(purchase.Account, purchase.Asset)
			holds = append(holds, ledger.Hold{Budget: budget, Kind: ledger.Bought, Amount: purchase.Amount})
		}
	}
	return holds
}

// statedHolds is signedHolds without what only a run shows of the calls whose words leave that open.
func (j *judgement) statedHolds() []ledger.Hold {
	run := *j.in.Run()
	run.Unstated = nil
	run.Bounds = nil
	stated := *j.in.Job
	stated.Simulation = &run
	facts := j.in.Facts
	facts.Job = &stated
	holds := j.signedHolds(facts)
	// What a swap or deposit loses goes by the prices and the run of the moment, so its batch may have reserved less for it.
	// It therefore states no loss, or it could take that of a payment out of the batch's reservation.
	if len(j.in.Meaning.Exchanges)+len(j.in.Meaning.Deposits) > 0 {
		for i := range holds {
			holds[i].Recovered = holds[i].Amount
		}
	}
	return holds
}

// statedAllowances picks the allowances that the request's own words give. Any other may come from a permit that a contract submits.
func (j *judgement) statedAllowances(holds []ledger.Hold) []ledger.Hold {
	return slices.DeleteFunc(slices.Clone(holds), func(hold ledger.Hold) bool {
		isGiven := func(grant job.Grant) bool {
			right := ledger.Right{Token: grant.Asset, Kind: grant.Kind}
			return grant.Owner == hold.Account && grant.Spender == hold.Party && right == *hold.Right
		}
		return hold.Right == nil || !slices.ContainsFunc(j.in.Meaning.Grants, isGiven)
	})
}

// signedHolds returns what the request's own words let leave.
func (j *judgement) signedHolds(facts job.Facts) []ledger.Hold {
	var holds []ledger.Hold
	for _, spend := range cost.SignedSpending(facts) {
		// A Safe transaction in it is reserved under the Safe's nonce, which a failure leaves alone.
		if !j.isBookedApart(spend.Account) && !slices.Contains(j.in.Meaning.SignedSafes, spend.Account) {
			budget := j.budgetOf(spend.Account, spend.Budget)
			holds = append(holds, ledger.Hold{Budget: budget, Amount: spend.Amount, Recovered: spend.Recovered})
		}
	}
	return holds
}

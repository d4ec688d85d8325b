package rules

import (
	"fmt"
	"maps"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/verdict"
)

// The default budget is one part in this many of an account's holdings.
const defaultParts = 4

func budgets(f Facts) (found findings) {
	for _, spend := range f.Spends {
		// What a verdict or an allowance has reserved already was held to the budget then.
		if spend.Rises || f.Cover == nil && !spend.Prepaid {
			found = append(found, f.overBudget(spend)...)
		}
	}
	return found
}

// overBudget names the gravest limit that a spend passes.
func (f Facts) overBudget(spend Spend) findings {
	limit, _ := f.Policy.LimitOn(f.Network, spend.Account, spend.Asset)
	day, unit := spend.Quantity(spend.Counted), verdict.Token{Asset: spend.Asset, Symbol: spend.Symbol}.Name()
	leave, remedy, hardRemedy := "would leave ", "the operator can approve it", "wait, or send less"
	switch {
	case f.Sent != nil && f.Source != verdict.ByGate:
		leave, remedy, hardRemedy = "leaves ", "check that this was meant", "check that this was meant"
	case len(spend.Allowances) > 0:
		leave = "could leave "
	}
	leave += f.name(spend.Account)
	switch {
	case exceeds(spend.Counted, limit.HardCap, spend.Token):
		return spendLimit.reject("With this, %s %s within 24 hours, over its hard cap of %s %s; %s.%s",
			day, leave, limit.HardCap, unit, hardRemedy, f.reservations(spend.Count, spend.Token))
	case exceeds(spend.Amount, limit.PerRequest, spend.Token):
		return spendLimit.review("%s %s at once, over its limit of %s %s for one request; %s.",
			spend.Quantity(spend.Amount), leave, limit.PerRequest, unit, remedy)
	case exceeds(spend.Counted, limit.PerDay, spend.Token):
		return spendLimit.review("With this, %s %s within 24 hours, over its limit of %s %s; %s.%s",
			day, leave, limit.PerDay, unit, remedy, f.reservations(spend.Count, spend.Token))
	case limit.PerDay != "" || spend.Direct.Sign() <= 0:
		return nil
	case spend.TokenID != nil:
		return spendLimit.review("%s %s, which has no daily limit for that collection; %s, or set limits for the wallet.",
			spend.Quantity(spend.Amount), leave, remedy)
	case spend.Balance == nil && (f.Mined() != nil || !f.Simulation.Succeeded()):
		return nil // the funds are gone already, or another rule stops a request that could not be run
	}
	var holdings verdict.Amount
	if spend.Balance != nil {
		holdings = spend.Holdings()
	}
	inherited, less := f.inherited(spend), ""
	if spend.Counted.Plus(inherited).Share(defaultParts, 1).Cmp(holdings) <= 0 {
		return nil
	}
	if inherited.Sign() > 0 {
		less = fmt.Sprintf(", less %s for what your other wallets spent of the same funds", spend.Quantity(inherited))
	}
	return spendLimit.review("With this, %s %s within 24 hours, over the default budget of a quarter of %s%s; %s, or set limits for the wallet.%s",
		day, leave, spend.Quantity(holdings), less, remedy, f.reservations(spend.Count, spend.Token))
}

// inherited is the part of a default budget that came used up, with funds from the operator's other accounts.
// Without it, the same funds could lose a quarter in each wallet that they pass through.
func (f Facts) inherited(spend Spend) verdict.Amount {
	var used verdict.Amount
	for _, funder := range spend.Funders {
		limit, _ := f.Policy.LimitOn(f.Network, funder.Account, spend.Asset)
		// Funds bring no more budget with them than their source had left of its limit.
		var byLimit verdict.Amount
		for _, bound := range []verdict.Whole{limit.PerDay, limit.HardCap} {
			if units, isSet := bound.Units(spend.Token); isSet {
				left := floorOf(units).Minus(funder.Counted).Max(verdict.Amount{})
				byLimit = byLimit.Max(funder.Passed.Share(1, defaultParts).Minus(left))
			}
		}
		used = used.Plus(byLimit)
		if limit.PerDay == "" && funder.Counted.Sign() > 0 {
			used = used.Plus(spend.Funded.Times(funder.Counted).Over(funder.Base.Max(funder.Counted)))
		}
	}
	return used.Min(spend.Funded.Share(1, defaultParts))
}

func floorOf(r *big.Rat) verdict.Amount {
	return verdict.NewAmount(new(big.Int).Quo(r.Num(), r.Denom()))
}

// reservations says how much of a budget has not left yet, and what holds it. It gives nothing, or a sentence after a space.
func (f Facts) reservations(count Count, token verdict.Token) string {
	if count.Reserved.Sign() == 0 {
		return ""
	}
	sentence := fmt.Sprintf(" Of that, %s is reserved for earlier requests", token.Quantity(count.Reserved))
	spenders := slices.SortedFunc(maps.Keys(count.Allowed), common.Address.Cmp)
	if len(spenders) > 0 {
		return fmt.Sprintf("%s, such as an allowance for %s, until it is revoked or its spender is trusted.", sentence, f.name(spenders[0]))
	}
	if id := count.Largest(); id != "" {
		return fmt.Sprintf("%s, such as the verdict %s.", sentence, id)
	}
	return sentence + "."
}

// IsAboutBudget reports whether a finding could go if the ledger held less.
func IsAboutBudget(finding verdict.Finding) bool {
	return code(finding.Code) == spendLimit || code(finding.Code) == feeExcessive
}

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

// unboundedPayouts finds what no budget can count, because the request does not say how much it is.
func unboundedPayouts(f Facts) (found findings) {
	if f.Mined() != nil {
		return nil
	}
	for _, credit := range f.credits() {
		// It is no excuse that the request acts for the recipient too, since a call that fails can name any account.
		isForAnother := credit.To != credit.Payer && !f.ours(credit.To)
		if credit.Unbounded && f.guarded(credit.Payer) && isForAnother && f.known(credit.To) {
			found = append(found, spendLimit.review("%s would get all that %s is owed when this is mined, which no budget can bound; "+
				"have it paid to the wallet first, or the operator can approve it.", f.name(credit.To), f.name(credit.Payer))...)
		}
	}
	for _, offer := range f.Meaning.UnreadOffers {
		found = append(found, spendLimit.review("The request has %s, so no budget can bound what it takes; the operator can approve it.", offer)...)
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
	case limit.PerDay != "":
		return nil
	case spend.Direct.Sign() <= 0:
		room, isBound := f.fundersRoom(spend)
		if !isBound || spend.Counted.Cmp(room) <= 0 {
			return nil
		}
		return spendLimit.review("With this, %s %s within 24 hours, but the wallets that it came from have only %s left of their limits; %s, or set limits for the wallet.",
			day, leave, spend.Quantity(room), remedy)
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
		// Funds bring no more budget with them than their source had left of its limit.
		if left, isLimited := f.leftOfLimit(funder, spend.Token); isLimited {
			used = used.Plus(funder.Passed.Share(1, defaultParts).Minus(left).Max(verdict.Amount{}))
		}
		limit, _ := f.Policy.LimitOn(f.Network, funder.Account, spend.Asset)
		if limit.PerDay == "" && funder.Counted.Sign() > 0 {
			used = used.Plus(spend.Funded.Times(funder.Counted).Over(funder.Base.Max(funder.Counted)))
		}
	}
	return used.Min(spend.Funded.Share(1, defaultParts))
}

// leftOfLimit returns how much more a funder may lose in the day, if it has a limit on that.
func (f Facts) leftOfLimit(funder Funder, token verdict.Token) (left verdict.Amount, isLimited bool) {
	limit, _ := f.Policy.LimitOn(f.Network, funder.Account, token.Asset)
	for _, bound := range []verdict.Whole{limit.PerDay, limit.HardCap} {
		units, isSet := bound.Units(token)
		if !isSet {
			continue
		}
		room := floorOf(units).Minus(funder.Counted).Max(verdict.Amount{})
		if !isLimited || room.Cmp(left) < 0 {
			left, isLimited = room, true
		}
	}
	return left, isLimited
}

// fundersRoom bounds the worth of shares that came from accounts whose limits on the asset are tighter than the shares' default budget.
func (f Facts) fundersRoom(spend Spend) (room verdict.Amount, isBound bool) {
	for _, funder := range spend.Funders {
		share := funder.Passed.Share(1, defaultParts)
		if left, isLimited := f.leftOfLimit(funder, spend.Token); isLimited && left.Cmp(share) < 0 {
			share, isBound = left, true
		}
		room = room.Plus(share)
	}
	return room, isBound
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

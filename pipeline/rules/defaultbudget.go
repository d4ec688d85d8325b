package rules

import (
	"fmt"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/verdict"
)

// The default budget is one part in this many of an account's holdings.
const defaultParts = 4

// Of what is being exchanged, one part in this many may be lost. That is what a fair price allows.
const exchangedParts = 100 / (100 - fairPercent)

// overDefaultBudget judges a spend that has no daily limit. It counts only what is lost.
func (c budgetCheck) overDefaultBudget() findings {
	spend := c.spend
	switch {
	case spend.Direct.Sign() <= 0:
		return c.overFundersLimits()
	case spend.TokenID != nil:
		return findings{spendLimit.review("%s %s, which has no daily limit for that collection.",
			spend.Quantity(spend.Amount), c.leaves).WithRemedy(verdict.SetLimits)}
	case spend.Balance == nil && (c.in.Mined() != nil || !c.in.Simulation.Succeeded()):
		// The funds are gone already, or another rule stops a request that could not be run.
		return nil
	}
	budget := c.defaultBudget()
	if budget.lost.Cmp(budget.most()) <= 0 {
		return nil
	}
	start := c.inOneDay()
	if spend.Unlost.Sign() > 0 {
		start = fmt.Sprintf("With this, %s could lose %s within 24 hours", c.in.Name(spend.Account), spend.Quantity(budget.lost))
	}
	return findings{spendLimit.review("%s, over the default budget of %s.%s",
		start, budget.inWords(spend.Token), reservationsIn(c.in, spend.Count, spend.Token)).WithRemedy(verdict.SetLimits)}
}

// HasDefaultBudget reports whether no limit of the operator's bounds the daily loss of a spend's asset.
func HasDefaultBudget(in Input, spend Spend) bool {
	limit, _ := in.Policy.LimitOn(in.Network, spend.Account, spend.Asset)
	return limit.PerDay == "" && !isHeldToDollars(in, spend.Account, spend.Token)
}

// defaultBudget is what an account may lose of an asset in a day, and what it has lost with the request.
type defaultBudget struct {
	// These are the parts of the holdings.
	kept, exchanged, bought verdict.Amount
	// inherited was used up in other wallets, and worn as other assets.
	inherited, worn verdict.Amount
	// withheld is the part of inherited that the limits of those wallets take away.
	withheld verdict.Amount
	lost     verdict.Amount
}

func (c budgetCheck) defaultBudget() defaultBudget {
	spend := c.spend
	// What is exchanged or deposited gets a new budget as another asset, so it cannot keep its share of this one.
	// Otherwise the same funds could lose a quarter in each asset that they pass through.
	exchanged := spend.Unlost.Minus(spend.Gone).Min(spend.Holdings())
	// What was bought has been counted once, so all of it may leave.
	bought := spend.Bought.Min(spend.Holdings().Minus(exchanged))
	kept := spend.Holdings().Minus(exchanged).Minus(bought)
	// What is exchanged may still cost a twentieth, for as long as that much of its quarter is left.
	spare := exchanged.Share(1, defaultParts).Minus(exchanged.Share(1, exchangedParts))
	wornOfExchanged := c.worn(exchanged).Minus(spare).Max(verdict.Amount{})
	return defaultBudget{
		kept:      kept,
		exchanged: exchanged,
		bought:    bought,
		inherited: c.inherited(),
		withheld:  c.withheld(),
		worn:      c.worn(kept).Plus(wornOfExchanged),
		lost:      spend.Counted.Minus(spend.Unlost),
	}
}

// most returns the most that may be lost.
func (b defaultBudget) most() verdict.Amount {
	whole := b.kept.Share(1, defaultParts).Plus(b.exchangeCosts()).Plus(b.bought)
	return whole.Minus(b.inherited).Minus(b.worn)
}

// exchangeCosts returns what may be lost of what is exchanged. A funder's limit does not follow its funds into another asset,
// so they must stay. What is exchanged may then lose no larger a share than what stays has left.
func (b defaultBudget) exchangeCosts() verdict.Amount {
	twentieth := b.exchanged.Share(1, exchangedParts)
	if b.withheld.Sign() == 0 {
		return twentieth
	}
	left := b.kept.Share(1, defaultParts).Plus(b.bought).Minus(b.withheld)
	if left.Sign() <= 0 {
		return verdict.Amount{}
	}
	return twentieth.Min(b.exchanged.Times(left).Over(b.kept.Plus(b.bought)))
}

func (b defaultBudget) inWords(token verdict.Token) string {
	words := "a quarter of " + token.Quantity(b.kept)
	if costs := b.exchangeCosts(); costs.Cmp(b.exchanged.Share(1, exchangedParts)) < 0 {
		words += fmt.Sprintf(" and %s of the %s that it exchanges or deposits", token.Quantity(costs), token.Quantity(b.exchanged))
	} else if b.exchanged.Sign() > 0 {
		words += fmt.Sprintf(" and a twentieth of the %s that it exchanges or deposits", token.Quantity(b.exchanged))
	}
	if b.bought.Sign() > 0 {
		words += fmt.Sprintf(" and the %s that it has bought", token.Quantity(b.bought))
	}
	if b.inherited.Sign() > 0 {
		words += fmt.Sprintf(", less %s for what your other wallets spent of the same funds", token.Quantity(b.inherited))
	}
	if b.worn.Sign() > 0 {
		words += fmt.Sprintf(", less %s for what the same funds may have lost as other assets", token.Quantity(b.worn))
	}
	return words
}

// worn returns how much of an amount's quarter may have been lost while it was other assets. Without it, the same funds
// could lose a twentieth in each exchange, and a quarter at the end. They take with them the share that each origin has lost.
// That is never over a twentieth, because the rest of an origin's loss was held to the funds that stayed there.
func (c budgetCheck) worn(amount verdict.Amount) verdict.Amount {
	var worn verdict.Amount
	for _, origin := range c.spend.Origins {
		if origin.Lost.Sign() > 0 {
			share := amount.Times(origin.Lost).Over(origin.Base.Max(origin.Lost))
			worn = worn.Plus(share.Min(amount.Share(1, exchangedParts)))
		}
	}
	return worn.Min(amount.Share(1, defaultParts))
}

// inherited is the part of a default budget that came used up, with funds from the operator's other accounts.
// Without it, the same funds could lose a quarter in each wallet that they pass through.
func (c budgetCheck) inherited() verdict.Amount {
	used := c.withheld()
	for _, funder := range c.spend.Funders {
		limit, _ := c.in.Policy.LimitOn(c.in.Network, funder.Account, c.spend.Asset)
		lost := funder.Counted.Minus(funder.Unlost)
		if limit.PerDay == "" && lost.Sign() > 0 {
			used = used.Plus(c.spend.Funded.Times(lost).Over(funder.Base.Max(lost)))
		}
	}
	return used.Min(c.spend.Funded.Share(1, defaultParts))
}

// withheld is the part of a default budget that funds lack, since they bring no more than their source had left of its limit.
func (c budgetCheck) withheld() verdict.Amount {
	var withheld verdict.Amount
	for _, funder := range c.spend.Funders {
		if left, isLimited := c.leftOfLimit(funder); isLimited {
			withheld = withheld.Plus(funder.Passed.Share(1, defaultParts).Minus(left).Max(verdict.Amount{}))
		}
	}
	return withheld.Min(c.spend.Funded.Share(1, defaultParts))
}

// inheritsLimit reports whether funds that one account gets from another are held to the giver's limit, for want of its own.
// That works only for as much as the ledger knows to have come.
func inheritsLimit(in Input, recipient, giver common.Address) bool {
	ownDollars, _ := in.Policy.DollarLimitOn(recipient)
	_, hasDollarLimit := in.Policy.DollarLimitOn(giver)
	if hasDollarLimit && !ownDollars.ReplacesDefault() {
		return true
	}
	return slices.ContainsFunc(in.Policy.Limits, func(limit policy.Limit) bool {
		own, _ := in.Policy.LimitOn(in.Network, recipient, limit.Asset)
		// A limit in dollars leaves a token with no price under its default budget.
		isInDollars := ownDollars.ReplacesDefault() && in.HasFeed(verdict.Token{Asset: limit.Asset})
		return limit.Wallet == giver && limit.ChainID == in.Network.ID && own.PerDay == "" && !isInDollars
	})
}

// overFundersLimits bounds the worth of shares that came from accounts
// whose limits on the asset are tighter than the shares' default budget.
func (c budgetCheck) overFundersLimits() findings {
	var room verdict.Amount
	isBound := false
	for _, funder := range c.spend.Funders {
		share := funder.Passed.Share(1, defaultParts)
		if left, isLimited := c.leftOfLimit(funder); isLimited && left.Cmp(share) < 0 {
			share = left
			isBound = true
		}
		room = room.Plus(share)
	}
	if !isBound || c.spend.Counted.Cmp(room) <= 0 {
		return nil
	}
	return findings{spendLimit.review(
		"%s, but the wallets that it came from have only %s left of their limits.",
		c.inOneDay(), c.spend.Quantity(room)).WithRemedy(verdict.SetLimits)}
}

// leftOfLimit returns how much more a funder may lose in the day, if it has a limit on that.
func (c budgetCheck) leftOfLimit(funder Funder) (left verdict.Amount, isLimited bool) {
	limit := c.in.Policy.LimitOnEitherForm(c.in.Network, funder.Account, c.spend.Asset)
	left, isLimited = leftOfDollarLimit(c.in, funder.Account, c.spend.Token)
	for _, bound := range []verdict.DecimalAmount{limit.PerDay, limit.HardCap} {
		units, isSet := bound.Units(c.spend.Token)
		if !isSet {
			continue
		}
		room := floorOf(units).Minus(funder.UsedOfLimit).Max(verdict.Amount{})
		if !isLimited || room.Cmp(left) < 0 {
			left = room
			isLimited = true
		}
	}
	return left, isLimited
}

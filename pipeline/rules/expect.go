package rules

import (
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

const askAgain = "check the request against what you meant"

// exceeds reports whether an amount is over a bound that is set. A bound on a
// token that does not tell its decimals cannot be kept, and so counts as passed.
func exceeds(amount verdict.Amount, bound verdict.Whole, token verdict.Token) bool {
	if bound == "" {
		return false
	}
	units, ok := bound.Units(token)
	return !ok || amount.Rat().Cmp(units) > 0
}

// total adds up one bound of the entries that fit, in base units.
func total(entries []verdict.Expected, token verdict.Token, fits func(verdict.Expected) bool) *big.Rat {
	sum := new(big.Rat)
	for _, entry := range entries {
		if units, ok := (entry.Max + entry.Min).Units(token); ok && entry.Asset == token.Asset && (fits == nil || fits(entry)) {
			sum.Add(sum, units)
		}
	}
	return sum
}

// expectations holds the effects to what the agent said. A match proves nothing,
// since a misled agent states the bad intent too.
func expectations(f Facts) (found findings) {
	if f.Expect == nil || !f.Simulation.Succeeded() {
		return nil
	}
	for _, account := range f.sim().Accounts {
		found = append(found, f.unexpectedLosses(account)...)
	}
	found = append(found, f.unexpectedInputs()...)
	for _, entry := range f.Expect.In {
		token, got := verdict.Token{Asset: entry.Asset}, verdict.Amount{}
		for _, account := range f.sim().Accounts {
			for _, gain := range gains(account) {
				if gain.Asset == entry.Asset && f.guarded(account.Account) {
					token, got = gain.Token, got.Plus(gain.Delta)
				}
			}
		}
		if least, ok := entry.Min.Units(token); got.Sign() == 0 && (!ok || least.Sign() > 0) && !isZero(entry.Min) {
			found = append(found, intentMismatch.reject("At least %s of %s was expected, and none arrives; %s.", entry.Min, f.assetName(entry.Asset), askAgain)...)
		} else if got.Sign() > 0 && (!ok || got.Plus(verdict.AmountOf(2)).Rat().Cmp(least) < 0) {
			found = append(found, intentMismatch.reject("At least %s %s was expected, and only %s arrives; %s.", entry.Min, token.Name(), token.Quantity(got), askAgain)...)
		}
	}
	for _, grant := range f.grants() {
		allowed := total(f.Expect.Approvals, grant.Token, func(e verdict.Expected) bool { return *e.Spender == grant.Spender })
		if grant.Kind == verdict.Operator && f.expectsApproval(grant.Approval) {
			continue
		}
		if grant.Payee != nil { // a signed transfer to a payee can be stated as the payment that it is
			allowed.Add(allowed, total(f.Expect.Out, grant.Token, func(e verdict.Expected) bool { return e.To == nil || *e.To == *grant.Payee }))
		}
		if grant.Amount.Rat().Cmp(allowed) > 0 {
			found = append(found, intentMismatch.reject("The request lets %s take %s, which was not expected; %s.", f.name(grant.Spender), grant.Reach(), askAgain)...)
		}
	}
	for _, control := range f.controls() {
		if !control.Removed && (control.Kind != verdict.Delegate || control.Party != nobody) {
			found = append(found, intentMismatch.reject("It was not expected that %s; %s, and leave expect out for a change of control.", f.describe(control), askAgain)...)
		}
	}
	return found
}

func isZero(w verdict.Whole) bool {
	n, ok := new(big.Rat).SetString(string(w))
	return ok && n.Sign() == 0
}

func (f Facts) assetName(asset verdict.Asset) string {
	if asset == verdict.Native {
		return f.Network.Coin
	}
	return f.name(asset.Address())
}

func (f Facts) expectsApproval(approval verdict.Approval) bool {
	return slices.ContainsFunc(f.Expect.Approvals, func(e verdict.Expected) bool {
		return e.Asset == approval.Asset && *e.Spender == approval.Spender && !isZero(e.Max)
	})
}

func (f Facts) unexpectedLosses(account verdict.AccountChanges) (found findings) {
	lost := map[verdict.Asset]verdict.Amount{} // so that the items of a collection count together
	for _, loss := range f.trafficOf(account, func(verdict.Transfer) bool { return false }, true) {
		if loss.out.Sign() <= 0 {
			continue
		}
		lost[loss.Asset] = lost[loss.Asset].Plus(loss.out)
		if lost[loss.Asset].Rat().Cmp(total(f.Expect.Out, loss.Token, nil)) > 0 {
			found = append(found, intentMismatch.reject("%s would leave %s, which is more than was expected; %s.", loss.Quantity(loss.out), f.name(account.Account), askAgain)...)
			continue
		}
		// What names no recipient can go to anyone, but only once.
		spare := total(f.Expect.Out, loss.Token, func(e verdict.Expected) bool { return e.To == nil })
		for _, to := range f.recipientsOf(account, loss.Token) {
			sent := f.flow(loss.Token, func(t verdict.Transfer) bool { return t.From == account.Account && t.To == to }).Min(loss.out)
			named := total(f.Expect.Out, loss.Token, func(e verdict.Expected) bool { return e.To != nil && (*e.To == to || f.passesThrough(*e.To, to)) })
			if rest := named.Sub(sent.Rat(), named); rest.Sign() > 0 && spare.Sub(spare, rest).Sign() < 0 {
				found = append(found, intentMismatch.reject("%s would go to %s, which was not expected; %s.", loss.Quantity(sent), f.name(to), askAgain)...)
			}
		}
	}
	for _, p := range f.payouts() {
		if p.Account != account.Account || p.isFee {
			continue
		}
		lost[p.Asset] = lost[p.Asset].Plus(p.Amount)
		expected := total(f.Expect.Out, p.Token, func(e verdict.Expected) bool { return e.To == nil || *e.To == p.To })
		if lost[p.Asset].Rat().Cmp(expected) > 0 {
			found = append(found, intentMismatch.reject("%s would be paid out to %s on behalf of %s, which was not expected; %s.",
				p.Quantity(p.Amount), f.name(p.To), f.name(p.Account), askAgain)...)
		}
	}
	return found
}

// unexpectedInputs finds a swap that offers more than was expected, although its pool takes less of it for now.
func (f Facts) unexpectedInputs() (found findings) {
	for _, swap := range f.Meaning.Exchanges {
		if swap.Sort != job.Swap || swap.ExactOut || !f.guarded(swap.Payer) {
			continue
		}
		for _, outlay := range swap.Gives {
			taken := f.flow(outlay.Token, func(t verdict.Transfer) bool { return t.From == swap.Payer })
			expected := total(f.Expect.Out, outlay.Token, nil)
			if taken.Rat().Cmp(expected) <= 0 && outlay.Most.Rat().Cmp(expected) > 0 {
				found = append(found, intentMismatch.reject("The swap can take %s, which is more than was expected; %s.", outlay.Quantity(*outlay.Most), askAgain)...)
			}
		}
	}
	return found
}

func (f Facts) recipientsOf(account verdict.AccountChanges, token verdict.Token) (recipients []common.Address) {
	for _, t := range account.Transfers {
		if t.From == account.Account && t.Key() == token.Key() && !slices.Contains(recipients, t.To) {
			recipients = append(recipients, t.To)
		}
	}
	return recipients
}

// passesThrough lets an agent name the router that it calls, though the router has the wallet pay a pool.
func (f Facts) passesThrough(named, to common.Address) bool {
	if slices.ContainsFunc(f.directTransfers(), func(t verdict.Transfer) bool { return t.To == to }) {
		return false
	}
	return f.trustsSpender(named) && slices.ContainsFunc(f.Meaning.Readings, func(r job.Reading) bool { return r.To != nil && *r.To == named && !r.Plain })
}

// mistakenScale names a slip of the decimals, which often also makes a call revert.
func mistakenScale(f Facts) (found findings) {
	amounts := f.directTransfers()
	for _, exchange := range f.Meaning.Exchanges {
		for _, outlay := range exchange.Gives {
			if outlay.Most != nil && f.Expect != nil {
				amounts = append(amounts, verdict.Transfer{Token: outlay.Token, From: exchange.Payer, Amount: *outlay.Most})
			}
		}
	}
	for _, t := range amounts {
		if f.Expect != nil {
			found = append(found, scaleAgainst(f.Expect.Out, t.Token, t.Amount)...)
			continue
		}
		_, limited := f.Policy.LimitOn(f.Network, t.From, t.Asset)
		held, _ := f.sim().Holding(t.From, t.Token)
		mostOfIt := t.Amount.Cmp(held.Before.Share(9, 10)) > 0 && t.Amount.Cmp(held.Before) <= 0
		if t.TokenID == nil && f.guarded(t.From) && !f.ours(t.To) && !limited && mostOfIt {
			found = append(found, amountScale.review("%s is all or nearly all that the wallet holds; if that is meant, state it in expect.", t.Quantity(t.Amount))...)
		}
	}
	if f.Expect != nil {
		for _, grant := range f.grants() {
			found = append(found, scaleAgainst(f.Expect.Approvals, grant.Token, grant.Amount)...)
		}
	}
	return found
}

// scaleAgainst looks for an exact power of ten. A bound may well be ten or a
// thousand times the amount, but hardly a million.
func scaleAgainst(entries []verdict.Expected, token verdict.Token, amount verdict.Amount) (found findings) {
	const fewestLost = 6
	for _, entry := range entries {
		meant, ok := entry.Max.Units(token)
		if entry.Asset != token.Asset || token.TokenID != nil || !ok || meant.Sign() == 0 || amount.Sign() == 0 {
			continue
		}
		ratio := new(big.Rat).Quo(amount.Rat(), meant)
		switch more, less := powerOfTen(ratio), powerOfTen(new(big.Rat).Inv(ratio)); {
		case more > 0:
			found = amountScale.reject("The amount is %s, which is 10^%d times the %s %s that was meant; the token has %d decimals, so work the amount out again.", token.Quantity(amount), more, entry.Max, token.Name(), *token.Decimals)
		case less >= fewestLost:
			found = amountScale.reject("The amount is %s, which is 10^%d times less than the %s %s that was meant; the token has %d decimals, so work the amount out again.", token.Quantity(amount), less, entry.Max, token.Name(), *token.Decimals)
		case ratio.Cmp(big.NewRat(1, 1)) <= 0:
			return nil // this entry allows it
		}
	}
	return found
}

// powerOfTen returns k if r is 10^k, and otherwise 0.
func powerOfTen(r *big.Rat) int {
	digits := r.RatString()
	if digits[0] != '1' || slices.ContainsFunc([]byte(digits[1:]), func(digit byte) bool { return digit != '0' }) {
		return 0
	}
	return len(digits) - 1
}

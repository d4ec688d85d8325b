package rules

import (
	"cmp"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/pipeline/cost"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

const intentMismatch code = verdict.IntentMismatch

const checkIt = "check the request against what you meant"

// unmetExpectations holds the effects to what the agent said. A match proves nothing, since a misled agent states the bad intent too.
func unmetExpectations(in Input) (found findings) {
	if in.Expect == nil || !in.Simulation.Succeeded() {
		return nil
	}
	payouts := cost.Payouts(in.Facts)
	for _, account := range in.Run().Accounts {
		found = append(found, unexpectedLosses(in, account, payouts)...)
	}
	return slices.Concat(found, unexpectedInputs(in), missingGains(in), unexpectedGrants(in), unexpectedControls(in))
}

// expected adds up the bounds of the entries that fit a token, in base units. An entry has either a maximum or a minimum.
func expected(entries []verdict.Expected, token verdict.Token, fits func(verdict.Expected) bool) *big.Rat {
	sum := new(big.Rat)
	for _, entry := range entries {
		units, ok := cmp.Or(entry.Max, entry.Min).Units(token)
		if ok && entry.Asset == token.Asset && fits(entry) {
			sum.Add(sum, units)
		}
	}
	return sum
}

func anyEntry(verdict.Expected) bool { return true }

// mayPay returns a test for the entries that name a recipient, or none.
func mayPay(recipient common.Address) func(verdict.Expected) bool {
	return func(entry verdict.Expected) bool { return entry.To == nil || *entry.To == recipient }
}

func isZero(w verdict.DecimalAmount) bool {
	n, ok := new(big.Rat).SetString(string(w))
	return ok && n.Sign() == 0
}

func unexpectedLosses(in Input, account verdict.AccountChanges, payouts []cost.Payout) (found findings) {
	// This goes by asset, so that the items of a collection count together.
	lost := map[verdict.Asset]verdict.Amount{}
	for _, payment := range cost.Payments(in.Facts, account) {
		lost[payment.Asset] = lost[payment.Asset].Plus(payment.Amount)
		if lost[payment.Asset].Rat().Cmp(expected(in.Expect.Out, payment.Token, anyEntry)) > 0 {
			found = append(found, intentMismatch.reject("%s would leave %s, which is more than was expected; %s.",
				payment.Quantity(payment.Amount), in.Name(account.Account), checkIt))
		} else {
			found = append(found, unexpectedRecipients(in, account, payment)...)
		}
	}
	for _, payout := range payouts {
		if payout.Account != account.Account || payout.IsFee {
			continue
		}
		lost[payout.Asset] = lost[payout.Asset].Plus(payout.Amount)
		if lost[payout.Asset].Rat().Cmp(expected(in.Expect.Out, payout.Token, mayPay(payout.To))) > 0 {
			found = append(found, intentMismatch.reject("%s would be paid out to %s on behalf of %s, which was not expected; %s.",
				payout.Quantity(payout.Amount), in.Name(payout.To), in.Name(payout.Account), checkIt))
		}
	}
	return found
}

func unexpectedRecipients(in Input, account verdict.AccountChanges, payment cost.Payment) (found findings) {
	// What names no recipient can go to anyone, but only once.
	spare := expected(in.Expect.Out, payment.Token, func(entry verdict.Expected) bool { return entry.To == nil })
	var seen []common.Address
	for _, t := range account.Transfers {
		if t.From != account.Account || t.Key() != payment.Key() || slices.Contains(seen, t.To) {
			continue
		}
		seen = append(seen, t.To)
		sent := in.MovedBetween(payment.Token, t.From, t.To).Min(payment.Amount)
		named := expected(in.Expect.Out, payment.Token, func(entry verdict.Expected) bool {
			return entry.To != nil && (*entry.To == t.To || passesThrough(in, *entry.To, t.To))
		})
		rest := new(big.Rat).Sub(sent.Rat(), named)
		if rest.Sign() <= 0 {
			continue
		}
		spare.Sub(spare, rest)
		if spare.Sign() < 0 {
			found = append(found, intentMismatch.reject("%s would go to %s, which was not expected; %s.",
				payment.Quantity(sent), in.Name(t.To), checkIt))
		}
	}
	return found
}

// passesThrough lets an agent name the router that it calls, though the router has the wallet pay a pool.
func passesThrough(in Input, named, recipient common.Address) bool {
	isPaidDirectly := slices.ContainsFunc(in.DirectTransfers(), func(t verdict.Transfer) bool { return t.To == recipient })
	isCalled := slices.ContainsFunc(in.Meaning.Readings, func(r job.Reading) bool { return r.IsTo(named) && !r.Plain })
	return !isPaidDirectly && isCalled && in.TrustsSpender(named)
}

// unexpectedInputs finds a swap that offers more than was expected, although its pool takes less of it for now.
func unexpectedInputs(in Input) (found findings) {
	for _, swap := range swapsOf(in) {
		if swap.ExactOut || !in.IsGuarded(swap.Payer) {
			continue
		}
		for _, outlay := range swap.Gives {
			bound := expected(in.Expect.Out, outlay.Token, anyEntry)
			if in.MovedFrom(outlay.Token, swap.Payer).Rat().Cmp(bound) <= 0 && outlay.Most.Rat().Cmp(bound) > 0 {
				found = append(found, intentMismatch.reject("The swap can take %s, which is more than was expected; %s.",
					outlay.Quantity(*outlay.Most), checkIt))
			}
		}
	}
	return found
}

func missingGains(in Input) (found findings) {
	for _, entry := range in.Expect.In {
		got := gainOf(in, entry.Asset)
		least, ok := entry.Min.Units(got.Token)
		// A token that counts in shares arrives a unit or two short.
		isShort := !ok || got.Delta.Plus(verdict.AmountOf(2)).Rat().Cmp(least) < 0
		switch {
		case got.Delta.Sign() == 0 && (!ok || least.Sign() > 0) && !isZero(entry.Min):
			found = append(found, intentMismatch.reject("At least %s of %s was expected, and none arrives; %s.",
				entry.Min, assetName(in, entry.Asset), checkIt))
		case got.Delta.Sign() > 0 && isShort:
			found = append(found, intentMismatch.reject("At least %s %s was expected, and only %s arrives; %s.",
				entry.Min, got.Name(), got.Quantity(got.Delta), checkIt))
		}
	}
	return found
}

// gainOf adds up what the trading accounts gain of an asset.
func gainOf(in Input, asset verdict.Asset) verdict.AssetChange {
	got := verdict.AssetChange{Token: verdict.Token{Asset: asset}}
	for _, account := range tradingAccounts(in.Facts) {
		for _, gain := range job.Gains(account) {
			if gain.Asset == asset {
				got = verdict.AssetChange{Token: gain.Token, Delta: got.Delta.Plus(gain.Delta)}
			}
		}
	}
	return got
}

func assetName(in Input, asset verdict.Asset) string {
	if asset == verdict.Native {
		return in.Network.Coin
	}
	return in.Name(asset.Address())
}

func unexpectedGrants(in Input) (found findings) {
	for _, grant := range in.Grants() {
		isForSpender := func(entry verdict.Expected) bool { return *entry.Spender == grant.Spender }
		isExpectedOperator := grant.Kind == verdict.Operator && slices.ContainsFunc(in.Expect.Approvals, func(entry verdict.Expected) bool {
			return entry.Asset == grant.Asset && isForSpender(entry) && !isZero(entry.Max)
		})
		allowed := expected(in.Expect.Approvals, grant.Token, isForSpender)
		// A signed transfer to a payee can be stated as the payment that it is.
		if grant.Payee != nil {
			allowed.Add(allowed, expected(in.Expect.Out, grant.Token, mayPay(*grant.Payee)))
		}
		if !isExpectedOperator && grant.Amount.Rat().Cmp(allowed) > 0 {
			found = append(found, intentMismatch.reject("The request lets %s take %s, which was not expected; %s.",
				in.Name(grant.Spender), grant.DescribeAllowance(), checkIt))
		}
	}
	return found
}

func unexpectedControls(in Input) (found findings) {
	for _, control := range in.Controls() {
		clearsDelegate := control.Kind == verdict.Delegate && control.Party == nobody
		if !control.Removed && !clearsDelegate {
			found = append(found, intentMismatch.reject("It was not expected that %s; %s, and leave expect out for a change of control.",
				control.Describe(in.Name), checkIt))
		}
	}
	return found
}

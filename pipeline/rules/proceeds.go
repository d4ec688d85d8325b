package rules

import (
	"maps"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/pipeline/cost"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

const foreignRecipient code = "foreign-recipient"

const payTheWallet = "set the recipient to the wallet's own address"

// foreignRecipients finds proceeds that end up with someone other than who paid for them.
func foreignRecipients(in Input) (found findings) {
	var named []common.Address
	for _, credit := range in.Credits() {
		if credit.To != credit.Payer && !in.IsKnown(credit.To) || in.Network.Can(credit.To, chain.PayAnyone) {
			named = append(named, credit.To)
			found = append(found, foreignRecipient.reject(
				"The proceeds would go to %s, not to the wallet; %s.", in.Name(credit.To), payTheWallet))
		}
	}
	for _, left := range in.Meaning.Leftovers {
		found = append(found, foreignRecipient.reject("The %s that is collected would be left in %s, where anyone can take it; "+
			"collect it to the wallet, or sweep it in the same call.", left.Name(), in.Name(left.Contract)))
	}
	for _, gain := range strangersGains(in.Facts) {
		if slices.Contains(named, gain.Holder) {
			continue
		}
		if in.Network.Can(gain.Holder, chain.PayAnyone) {
			found = append(found, foreignRecipient.reject(
				"%s would be left in %s, where anyone can take it; have it paid out in the same transaction.",
				gain.Quantity(gain.Delta), in.Name(gain.Holder)))
		} else if !in.IsKnown(gain.Holder) {
			found = append(found, foreignRecipient.reject(
				"The wallet pays, but %s would go to %s; %s.", gain.Quantity(gain.Delta), in.Name(gain.Holder), payTheWallet))
		}
	}
	return found
}

// foreignPayouts finds a position, a deposit or a loan that the request has paid out to an unknown address.
// One that goes where the contract itself chooses, or that its recipient passes on, is left to the budget.
func foreignPayouts(in Input) (found findings) {
	const mostExamined = 100
	credits := in.Credits()
	payouts := cost.Payouts(in.Facts)
	if len(payouts) == 0 {
		return nil
	}
	gains := strangersGains(in.Facts)
	trade := tradeOf(in.Facts)
	for i, payout := range payouts {
		isFoundAlready := slices.ContainsFunc(credits, func(credit job.Credit) bool { return credit.To == payout.To }) ||
			slices.ContainsFunc(gains, func(gain job.Holding) bool { return gain.Holder == payout.To })
		if isFoundAlready || payout.IsFee || payout.IsDetour || in.IsKnown(payout.To) {
			continue
		}
		if i < mostExamined && (!in.SpellsOut(payout.To) || trade.paysTax(in.Facts, payout)) {
			continue
		}
		found = append(found, foreignRecipient.reject("%s would be paid out on behalf of %s, but to %s; %s.",
			payout.Quantity(payout.Amount), in.Name(payout.Account), in.Name(payout.To), payTheWallet))
	}
	return found
}

// strangersGains returns what the run leaves with others that should be ours, by its effects alone. That is what stays in
// a router, and what we pay for and someone gets who gave nothing, unless it is a fee or a token's tax.
func strangersGains(f job.Facts) []job.Holding {
	if !f.WasRun() {
		return nil
	}
	trade := tradeOf(f)
	if len(trade.paid) == 0 {
		return nil
	}
	var gains []job.Holding
	for _, stake := range slices.SortedFunc(maps.Keys(trade.net), cost.Stake.Compare) {
		gain := trade.net[stake]
		// No receipt shows where others send the coin.
		isUnlogged := stake.Asset == verdict.Native && f.Mined() != nil
		if gain.Sign() <= 0 || stake.Holder == nobody || f.IsOurs(stake.Holder) || isUnlogged {
			continue
		}
		const dust = 1000
		isStranded := f.Network.Can(stake.Holder, chain.PayAnyone) && gain.Cmp(trade.inflow[stake].Share(1, dust)) > 0
		if isStranded || trade.diverts(f, stake) && !f.Network.Can(stake.Holder, chain.TakePayments) {
			change := verdict.AssetChange{Token: trade.tokens[stake.Asset], Delta: gain}
			gains = append(gains, job.Holding{Holder: stake.Holder, AssetChange: change})
		}
	}
	return gains
}

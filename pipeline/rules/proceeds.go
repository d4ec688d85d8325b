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
// One that goes where the contract itself chooses is left to the budget.
func foreignPayouts(in Input) (found findings) {
	const mostExamined = 100
	credits := in.Credits()
	gains := strangersGains(in.Facts)
	for i, payout := range cost.Payouts(in.Facts) {
		isFoundAlready := slices.ContainsFunc(credits, func(credit job.Credit) bool { return credit.To == payout.To }) ||
			slices.ContainsFunc(gains, func(gain job.Holding) bool { return gain.Holder == payout.To })
		if isFoundAlready || payout.IsFee || in.IsKnown(payout.To) || i < mostExamined && !in.SpellsOut(payout.To) {
			continue
		}
		found = append(found, foreignRecipient.reject("%s would be paid out on behalf of %s, but to %s; %s.",
			payout.Quantity(payout.Amount), in.Name(payout.Account), in.Name(payout.To), payTheWallet))
	}
	return found
}

// strangersGains returns what the run leaves with others that should be ours, by its effects alone. That is what stays in
// a router, and what we pay for and someone gets who gave nothing, if we get nothing or that is over a quarter of the proceeds.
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
		if isStranded || trade.diverts(stake) && !f.Network.Can(stake.Holder, chain.TakePayments) {
			change := verdict.AssetChange{Token: trade.tokens[stake.Asset], Delta: gain}
			gains = append(gains, job.Holding{Holder: stake.Holder, AssetChange: change})
		}
	}
	return gains
}

// trade is a whole run, taken as one exchange between the trading accounts and everyone else.
type trade struct {
	net, inflow map[cost.Stake]verdict.Amount
	tokens      map[verdict.Asset]verdict.Token
	minted      map[verdict.Asset]bool
	gave        map[common.Address]bool

	// These are about the trading accounts.
	paid                 map[verdict.Asset]bool
	got                  map[verdict.Asset]verdict.Amount
	gotNothing, sellsNFT bool
}

func tradeOf(f job.Facts) trade {
	t := trade{
		net:    map[cost.Stake]verdict.Amount{},
		inflow: map[cost.Stake]verdict.Amount{},
		tokens: map[verdict.Asset]verdict.Token{},
		minted: map[verdict.Asset]bool{},
		gave:   map[common.Address]bool{},
		paid:   map[verdict.Asset]bool{},
		got:    map[verdict.Asset]verdict.Amount{},
	}
	for _, move := range f.Run().Moves {
		from, to := cost.StakesOf(f, move)
		t.tokens[to.Asset] = move.Token
		t.net[from] = t.net[from].Minus(move.Amount)
		t.net[to] = t.net[to].Plus(move.Amount)
		t.inflow[to] = t.inflow[to].Plus(move.Amount)
		t.gave[move.From] = true
		t.minted[to.Asset] = t.minted[to.Asset] || move.From == nobody && to.Asset != verdict.Native
	}
	t.tokens[verdict.Native] = f.Network.NativeToken()
	for _, account := range tradingAccounts(f) {
		for _, loss := range job.Losses(account) {
			t.paid[f.Network.Unwrapped(loss.Asset)] = true
			t.sellsNFT = t.sellsNFT || loss.TokenID != nil
		}
		for _, gain := range f.Returns(account) {
			asset := f.Network.Unwrapped(gain.Asset)
			t.got[asset] = t.got[asset].Plus(gain.Delta)
		}
	}
	t.gotNothing = len(t.got) == 0 && !f.IsCoinUnseen()
	return t
}

// tradingAccounts returns the accounts whose gains are a request's proceeds. Another account that
// the request acts for could be a thief's, so it is among them only if none of the operator's pays.
func tradingAccounts(f job.Facts) []verdict.AccountChanges {
	var ours []verdict.AccountChanges
	oursPay := false
	for _, account := range f.Run().Accounts {
		if f.IsOurs(account.Account) {
			ours = append(ours, account)
			oursPay = oursPay || len(job.Losses(account)) > 0
		}
	}
	if oursPay {
		return ours
	}
	return f.Run().Accounts
}

// diverts reports whether a stake's gain looks like our proceeds, paid to someone who gave nothing.
func (t trade) diverts(stake cost.Stake) bool {
	if t.paid[stake.Asset] || t.gave[stake.Holder] {
		return false
	}
	got := t.got[stake.Asset]
	// Royalties, and the shares that a protocol mints for itself, can be large.
	mayBeFee := t.sellsNFT || t.minted[stake.Asset] || t.net[stake].Cmp(got.Share(1, 3)) <= 0
	return t.gotNothing || got.Sign() > 0 && !mayBeFee
}

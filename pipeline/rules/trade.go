package rules

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/pipeline/cost"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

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
	// mayTax has the tokens that they pay or get whose code could take a tax.
	mayTax map[verdict.Asset]bool
	// spendsTax is set if one of those tokens sells or pays out the tax that it has collected.
	spendsTax bool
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
		mayTax: map[verdict.Asset]bool{},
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
	for asset := range t.tokens {
		isTraded := t.paid[asset] || t.got[asset].Sign() > 0
		t.mayTax[asset] = isTraded && canTax(f, asset)
	}
	t.spendsTax = t.hasTaxSpent(f)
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

// canTax reports whether a token's own movements may be put down to a tax. A token that is
// called in a way that nothing describes may as well be paying out a stake that it keeps for us.
func canTax(f job.Facts, asset verdict.Asset) bool {
	isCalledOpenly := slices.ContainsFunc(f.AllReadings(), func(r job.Reading) bool { return r.IsTo(asset.Address()) && r.IsOpen() })
	return asset.IsToken() && !f.Network.IsListedToken(asset) && !isCalledOpenly
}

// hasTaxSpent looks for the two ways in which a token spends its tax during someone's transfer: its own
// contract pays something out, or a contract that keeps the tax for it sells beside us.
func (t trade) hasTaxSpent(f job.Facts) bool {
	for stake, change := range t.net {
		isTokenPaying := t.mayTax[verdict.Asset(stake.Holder)] && t.gave[stake.Holder]
		isOtherSeller := t.mayTax[stake.Asset] && t.paid[stake.Asset] && change.Sign() < 0 && !f.IsGuarded(stake.Holder)
		if stake.Holder != nobody && (isTokenPaying || isOtherSeller) {
			return true
		}
	}
	return false
}

// diverts reports whether a stake's gain looks like our proceeds, paid to someone who gave nothing.
func (t trade) diverts(f job.Facts, stake cost.Stake) bool {
	if t.paid[stake.Asset] || t.gave[stake.Holder] || t.keepsTax(stake.Holder) {
		return false
	}
	got := t.got[stake.Asset]
	// Royalties, and the shares that a protocol mints for itself, can be large.
	mayBeFee := t.sellsNFT || t.minted[stake.Asset] || t.net[stake].Cmp(got.Share(1, 3)) <= 0
	if !t.gotNothing && (got.Sign() == 0 || mayBeFee) {
		return false
	}
	return f.SpellsOut(stake.Holder) || !t.isCharge(f, stake)
}

// isCharge reports whether a gain of someone whom the request does not name is a tax, a tip or a router's fee.
// The budget still counts all that we pay, so this only has to tell a charge from the bulk of the proceeds.
func (t trade) isCharge(f job.Facts, stake cost.Stake) bool {
	isTip := stake.Asset == verdict.Native && f.Block != nil && stake.Holder == f.Block.Coinbase
	// A plain transfer of a token brings nothing back. A call that nothing describes could be paying our proceeds to anyone.
	isTax := t.spendsTax && (!t.gotNothing || !f.HasOpenCall())
	if isTax || isTip && !t.gotNothing {
		return true
	}
	// The gains are added up, so that a theft cannot be split into fees.
	var charged, largest verdict.Amount
	for other, change := range t.net {
		if other.Asset != stake.Asset || other.Holder == nobody || f.IsOurs(other.Holder) {
			continue
		}
		largest = largest.Max(t.inflow[other])
		if change.Sign() > 0 && !t.gave[other.Holder] {
			charged = charged.Plus(change)
		}
	}
	if t.gotNothing {
		// What was bought may have been burnt by a bridge, after a fee.
		return charged.Cmp(largest.Share(3, 100)) <= 0
	}
	return charged.Cmp(t.got[stake.Asset]) <= 0
}

// keepsTax reports whether a holder is a token that we trade, taking its share. If we get nothing, it was named by mistake.
func (t trade) keepsTax(holder common.Address) bool {
	return t.mayTax[verdict.Asset(holder)] && !t.gotNothing
}

// paysTax reports whether a payout is a token's tax, which it keeps, or sells to a pool beside our own sale.
func (t trade) paysTax(f job.Facts, payout cost.Payout) bool {
	if !t.mayTax[payout.Asset] || t.gotNothing {
		return false
	}
	token := payout.Asset.Address()
	isSoldToPool := t.paid[payout.Asset] && t.gave[payout.To] && payout.Amount.Cmp(f.MovedFrom(payout.Token, token)) <= 0
	return payout.To == token || isSoldToPool
}

package rules

import (
	"cmp"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// foreignRecipients finds proceeds that end up with someone other than who paid for them.
func foreignRecipients(f Facts) (found findings) {
	var named []common.Address
	for _, credit := range f.credits() {
		if credit.To != credit.Payer && !f.known(credit.To) || f.isOpenPurse(credit.To) {
			named = append(named, credit.To)
			found = append(found, foreignRecipient.reject("The proceeds would go to %s, not to the wallet; set the recipient to the wallet's own address.", f.name(credit.To))...)
		}
	}
	for _, left := range f.Meaning.Leftovers {
		found = append(found, foreignRecipient.reject("The %s that is collected would be left in %s, where anyone can take it; "+
			"collect it to the wallet, or sweep it in the same call.", left.Name(), f.name(left.Contract))...)
	}
	for _, gain := range f.strangersGains() {
		switch {
		case slices.Contains(named, gain.Holder):
		case f.isOpenPurse(gain.Holder):
			found = append(found, foreignRecipient.reject("%s would be left in %s, where anyone can take it; have it paid out in the same transaction.",
				gain.Quantity(gain.Delta), f.name(gain.Holder))...)
		case !f.known(gain.Holder):
			found = append(found, foreignRecipient.reject("The wallet pays, but %s would go to %s; set the recipient to the wallet's own address.",
				gain.Quantity(gain.Delta), f.name(gain.Holder))...)
		}
	}
	return found
}

// foreignPayouts finds a position, a deposit or a loan that the request has paid out to an unknown address.
// One that goes where the contract itself chooses is left to the budget.
func foreignPayouts(f Facts) (found findings) {
	const mostExamined = 100
	credits, gains := f.credits(), f.strangersGains()
	for i, p := range f.payouts() {
		isNamed := slices.ContainsFunc(credits, func(c job.Credit) bool { return c.To == p.To }) ||
			slices.ContainsFunc(gains, func(gain job.Holding) bool { return gain.Holder == p.To })
		if isNamed || p.isFee || f.known(p.To) || i < mostExamined && !f.spellsOut(p.To) {
			continue
		}
		found = append(found, foreignRecipient.reject("%s would be paid out on behalf of %s, but to %s; set the recipient to the wallet's own address.",
			p.Quantity(p.Amount), f.name(p.Account), f.name(p.To))...)
	}
	return found
}

// isOpenPurse reports whether a contract hands whatever it holds to anyone who asks.
func (f Facts) isOpenPurse(address common.Address) bool {
	return f.Network.Can(address, chain.PayAnyone)
}

// strangersGains returns what the run leaves with others that should be ours, by
// its effects alone: what stays in a router, and what we pay for and someone gets
// who gave nothing, if we get nothing or that is over a quarter of the proceeds.
func (f Facts) strangersGains() (found []job.Holding) {
	if f.sim().Engine == verdict.SignatureEngine {
		return nil
	}
	var (
		net, inflow = map[stake]verdict.Amount{}, map[stake]verdict.Amount{}
		tokens      = map[verdict.Asset]verdict.Token{}
		minted      = map[verdict.Asset]bool{}
		gave        = map[common.Address]bool{}
	)
	for _, move := range f.sim().Moves {
		asset := f.unwrapped(move.Asset)
		if tokens[asset] = move.Token; asset == verdict.Native {
			tokens[asset] = f.Network.NativeToken()
		}
		net[stake{move.From, asset}] = net[stake{move.From, asset}].Minus(move.Amount)
		net[stake{move.To, asset}] = net[stake{move.To, asset}].Plus(move.Amount)
		inflow[stake{move.To, asset}] = inflow[stake{move.To, asset}].Plus(move.Amount)
		gave[move.From], minted[asset] = true, minted[asset] || move.From == nobody && asset != verdict.Native
	}
	paid, got, gotNothing, sellsNFT := map[verdict.Asset]bool{}, map[verdict.Asset]verdict.Amount{}, !f.coinUnseen(), false
	for _, account := range f.sim().Accounts {
		for _, loss := range losses(account) {
			paid[f.unwrapped(loss.Asset)], sellsNFT = true, sellsNFT || loss.TokenID != nil
		}
		for _, gain := range f.returns(account) {
			got[f.unwrapped(gain.Asset)], gotNothing = got[f.unwrapped(gain.Asset)].Plus(gain.Delta), false
		}
	}
	for s, gain := range net {
		unlogged := s.asset == verdict.Native && f.Mined() != nil // no receipt shows where others send the coin
		if gain.Sign() <= 0 || len(paid) == 0 || s.holder == nobody || f.ours(s.holder) || unlogged {
			continue
		}
		const dust = 1000
		stranded := f.isOpenPurse(s.holder) && gain.Cmp(inflow[s].Share(1, dust)) > 0
		// Royalties, and the shares that a protocol mints for itself, can be large.
		diverted := gotNothing || got[s.asset].Sign() > 0 && gain.Cmp(got[s.asset].Share(1, 3)) > 0 && !sellsNFT && !minted[s.asset]
		if stranded || diverted && !paid[s.asset] && !gave[s.holder] && !f.Network.Can(s.holder, chain.TakePayments) {
			found = append(found, job.Holding{Holder: s.holder, AssetChange: verdict.AssetChange{Token: tokens[s.asset], Delta: gain}})
		}
	}
	slices.SortFunc(found, func(a, b job.Holding) int {
		return cmp.Or(a.Holder.Cmp(b.Holder), a.Asset.Address().Cmp(b.Asset.Address()))
	})
	return found
}

// unwrapped makes one asset of the coin and its wrapped form.
func (f Facts) unwrapped(asset verdict.Asset) verdict.Asset {
	if f.Network.IsWrapped(asset) {
		return verdict.Native
	}
	return asset
}

// lures are the functions that payable scams hide behind.
var lures = func() (selectors []string) {
	for _, name := range []string{
		"claim", "Claim", "claimReward", "claimRewards", "ClaimReward", "ClaimRewards", "claimAirdrop", "ClaimAirdrop", "claimTokens", "claimToken",
		"airdrop", "Airdrop", "getReward", "getRewards", "Rewards", "connect", "Connect", "ConnectWallet", "confirm", "Confirm", "verify", "Verify",
		"SecurityUpdate", "securityUpdate", "NetworkMerge", "Execute", "mint", "Mint", "freeMint",
	} {
		for _, parameters := range []string{"()", "(address)", "(uint256)"} {
			selectors = append(selectors, string(chain.Selector(name+parameters)))
		}
	}
	return selectors
}()

func forNothing(f Facts) (found findings) {
	if !f.Simulation.Succeeded() {
		return nil
	}
	for _, account := range f.sim().Accounts {
		if len(f.returns(account)) > 0 {
			return nil
		}
	}
	for _, r := range slices.Concat(f.Meaning.Readings, f.sim().Seen.Readings) {
		if r.To != nil && r.Value.Sign() > 0 && !f.understands(r) && slices.Contains(lures, string(r.Selector)) {
			found = append(found, payForNothing.reject("The wallet would pay %s to the unknown contract %s through a function that promises a reward, and get nothing; do not sign it.",
				f.Network.NativeToken().Quantity(r.Value), r.To)...)
		}
	}
	return found
}

package cost

import (
	"slices"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// keptOf returns how much of what is deposited is sure to keep its worth. Anyone can set a pool's price, and then buy its
// liquidity cheaply. A run does not tell deposits of one token apart, so the worst of them stands for all.
func keptOf(f job.Facts, flow outflow, deposited verdict.Amount) verdict.Amount {
	kept := deposited
	for _, deposit := range f.Meaning.Deposits {
		if deposit.TradedFor == nil || deposit.Owner != flow.holder || deposit.Key() != flow.Key() {
			continue
		}
		price, isPriced := f.PriceOf(deposit.Token)
		otherPrice, isOtherPriced := f.PriceOf(deposit.TradedFor.Token)
		if !isPriced || !isOtherPriced || otherPrice.UpperBound {
			return verdict.Amount{}
		}
		worth := price.Buys(otherPrice.Value(deposit.TradedFor.Least))
		kept = kept.Min(deposited.Times(worth).Over(deposit.Most))
	}
	return kept
}

// closesPosition reports whether a burnt NFT is a position that the account closes at its built-in manager.
// What the position held is then counted by where it goes.
func closesPosition(f job.Facts, account verdict.AccountChanges, item verdict.AssetChange) bool {
	manager := item.Asset.Address()
	callsManager := func(r job.Reading) bool { return r.From == account.Account && r.IsTo(manager) }
	isOtherOpenCall := func(r job.Reading) bool { return r.IsOpen() && !f.Network.Can(r.ID().To, chain.KeepPositions) }
	return item.TokenID != nil && f.Network.Can(manager, chain.KeepPositions) &&
		slices.ContainsFunc(f.Meaning.Readings, callsManager) && !slices.ContainsFunc(f.Meaning.Readings, isOtherOpenCall)
}

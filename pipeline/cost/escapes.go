package cost

import (
	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// Changing an asset's form costs nothing, unless that takes it out from under one of the operator's limits.

// addWrapsOutOfLimits counts what an account wraps or unwraps against a daily limit that the coin's other form lacks. It is no loss.
func (list *outflows) addWrapsOutOfLimits(f job.Facts) {
	for _, account := range f.Run().Accounts {
		holder := account.Account
		for _, t := range account.Transfers {
			if t.From != holder || !f.IsWrap(t) || !wrapEscapesLimit(f, holder, t.Asset) {
				continue
			}
			flow := list.of(holder, t.Token)
			flow.amount = flow.amount.Plus(t.Amount)
			flow.recovered = flow.recovered.Plus(t.Amount)
			if t.Asset == verdict.Native && canPayInsideCall(f, holder) {
				flow.unlogged = flow.unlogged.Plus(t.Amount)
			}
		}
	}
}

func wrapEscapesLimit(f job.Facts, holder common.Address, given verdict.Asset) bool {
	got := verdict.Native
	if given == verdict.Native {
		got = f.Network.WrappedCoin()
	}
	before, _ := f.Policy.LimitOn(f.Network, holder, given)
	after, _ := f.Policy.LimitOn(f.Network, holder, got)
	return before.IsDaily() && !after.IsDaily()
}

// redemptionEscapesLimit reports whether a usd limit counts a share by its own price, and could not count the asset behind it.
// Redeeming it is then like buying a token with no price.
func redemptionEscapesLimit(f job.Facts, holder common.Address, share verdict.Token) bool {
	backing, isShare := f.Run().Backings[share.Asset]
	_, hasDollarLimit := f.Policy.DollarLimitOn(holder)
	if !isShare || !hasDollarLimit || !f.HasFeed(share) {
		return false
	}
	// The asset can itself be a share, and then counts as what is behind that.
	behind := worthOf(f, holder, backing.Asset, backing.Worth)
	isPriced := f.HasFeed(backing.Asset) || behind.amount.Sign() > 0 && f.HasFeed(behind.Token)
	assetLimit, _ := f.Policy.LimitOn(f.Network, holder, backing.Asset.Asset)
	return !isPriced && assetLimit.PerDay == ""
}

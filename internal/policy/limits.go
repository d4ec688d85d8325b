package policy

import (
	"cmp"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

// Limit bounds how much of one asset may leave one wallet on one chain. A bound that is empty is not set.
type Limit struct {
	Wallet     common.Address `json:"wallet"`
	ChainID    uint64         `json:"chainId"`
	Asset      verdict.Asset  `json:"asset"`
	PerRequest verdict.Whole  `json:"perRequest"`
	PerDay     verdict.Whole  `json:"perDay"`
	HardCap    verdict.Whole  `json:"hardCap"` // a day; not even the operator can approve more
}

// LimitOn returns the limit that an asset falls under. The wrapped coin falls
// under the coin's unless it has its own, or wrapping would be a way around it.
func (p *Policy) LimitOn(network *chain.Network, wallet common.Address, asset verdict.Asset) (Limit, bool) {
	i := slices.IndexFunc(p.Limits, func(l Limit) bool { return l.Wallet == wallet && l.ChainID == network.ID && l.Asset == asset })
	switch {
	case i >= 0:
		return p.Limits[i], true
	case network.IsWrapped(asset):
		return p.LimitOn(network, wallet, verdict.Native)
	default:
		return Limit{}, false
	}
}

// FeeCap bounds fees, in the chain's coin.
type FeeCap struct {
	Chains  []uint64      `json:"chains"`           // empty for all
	Max     verdict.Whole `json:"max"`              // empty for the chain's default
	HardCap verdict.Whole `json:"hardCap"`          // empty for ten times Max
	PerDay  verdict.Whole `json:"perDay,omitempty"` // for all of a wallet's fees on one chain; empty for Max
}

// Daily returns the budget for a day's fees.
func (c FeeCap) Daily() verdict.Whole { return cmp.Or(c.PerDay, c.Max) }

// FeeCapOn returns the first cap that applies on a chain, or the chain's default.
func (p *Policy) FeeCapOn(network *chain.Network) FeeCap {
	for _, fee := range p.Fees {
		if len(fee.Chains) == 0 || slices.Contains(fee.Chains, network.ID) {
			fee.Max = cmp.Or(fee.Max, network.MaxFee)
			return fee
		}
	}
	return FeeCap{Max: network.MaxFee}
}

// TokenFee is a share of each transfer that the operator knows a token to keep.
type TokenFee struct {
	Token       verdict.Asset `json:"token"`
	BasisPoints int64         `json:"basisPoints"`
}

// FeeOf returns how much of an amount a token may keep.
func (p *Policy) FeeOf(token verdict.Asset, amount verdict.Amount) verdict.Amount {
	for _, fee := range p.TokenFees {
		if fee.Token == token {
			return amount.Abs().Share(fee.BasisPoints, 10_000)
		}
	}
	return verdict.Amount{}
}

// BudgetFor returns what an asset is booked under. The wrapped coin shares the coin's budget, unless it has a limit of its own.
func (p *Policy) BudgetFor(network *chain.Network, account common.Address, asset verdict.Asset) verdict.Asset {
	if limit, isLimited := p.LimitOn(network, account, asset); isLimited {
		return limit.Asset
	}
	if network.IsWrapped(asset) {
		return verdict.Native
	}
	return asset
}

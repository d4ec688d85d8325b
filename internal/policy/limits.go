package policy

import (
	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

// Limit bounds how much of one asset may leave one wallet on one chain. A bound that is empty is not set.
type Limit struct {
	Wallet     common.Address        `json:"wallet"`
	ChainID    uint64                `json:"chainId"`
	Asset      verdict.Asset         `json:"asset"`
	PerRequest verdict.DecimalAmount `json:"perRequest"`
	PerDay     verdict.DecimalAmount `json:"perDay"`
	HardCap    verdict.DecimalAmount `json:"hardCap"` // the most in a day that even the operator can approve
}

// IsDaily reports whether the limit bounds a day, as one on single requests does not.
func (l Limit) IsDaily() bool { return l.PerDay != "" || l.HardCap != "" }

// LimitOn returns the limit that an asset falls under. The wrapped coin falls
// under the coin's unless it has its own, or wrapping would be a way around it.
func (p *Policy) LimitOn(network *chain.Network, wallet common.Address, asset verdict.Asset) (Limit, bool) {
	for _, limit := range p.Limits {
		if limit.Wallet == wallet && limit.ChainID == network.ID && limit.Asset == asset {
			return limit, true
		}
	}
	if network.IsWrapped(asset) {
		return p.LimitOn(network, wallet, verdict.Native)
	}
	return Limit{}, false
}

// LimitOnEitherForm is LimitOn for funds that may have been wrapped or unwrapped.
// If only one form of the coin has a daily limit, it returns that for both.
func (p *Policy) LimitOnEitherForm(network *chain.Network, wallet common.Address, asset verdict.Asset) Limit {
	own, _ := p.LimitOn(network, wallet, asset)
	if own.IsDaily() || network.Unwrapped(asset) != verdict.Native {
		return own
	}
	for _, form := range []verdict.Asset{verdict.Native, network.WrappedCoin()} {
		if limit, _ := p.LimitOn(network, wallet, form); limit.IsDaily() {
			return limit
		}
	}
	return own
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

// DollarLimit bounds what one wallet may lose of all its priced assets together, on all chains. A bound that is empty is not set.
type DollarLimit struct {
	Wallet     common.Address        `json:"wallet"`
	PerRequest verdict.DecimalAmount `json:"perRequest"`
	PerDay     verdict.DecimalAmount `json:"perDay"`
	PerWeek    verdict.DecimalAmount `json:"perWeek"`
	HardCap    verdict.DecimalAmount `json:"hardCap"` // the most in a day that even the operator can approve
}

// DollarLimitOn returns a wallet's limit in dollars.
func (p *Policy) DollarLimitOn(wallet common.Address) (DollarLimit, bool) {
	for _, limit := range p.DollarLimits {
		if limit.Wallet == wallet {
			return limit, true
		}
	}
	return DollarLimit{}, false
}

// ReplacesDefault reports whether the limit takes the place of the default budget, as one on single requests cannot.
func (l DollarLimit) ReplacesDefault() bool { return l.PerDay != "" || l.PerWeek != "" }

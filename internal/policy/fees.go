package policy

import (
	"cmp"
	"slices"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

// FeeCap bounds fees, in the chain's coin.
type FeeCap struct {
	Chains  []uint64              `json:"chains"`  // empty for all
	Max     verdict.DecimalAmount `json:"max"`     // empty for the chain's default
	HardCap verdict.DecimalAmount `json:"hardCap"` // empty for ten times Max
	// PerDay bounds the sum of a wallet's fees on one chain. If it is empty, Max does.
	PerDay verdict.DecimalAmount `json:"perDay,omitempty"`
}

// Daily returns the budget for a day's fees.
func (c FeeCap) Daily() verdict.DecimalAmount { return cmp.Or(c.PerDay, c.Max) }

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

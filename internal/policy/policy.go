// Package policy holds what the operator has decided: whose wallets are
// guarded, and whom they trust. Nothing that an agent sends can change that.
package policy

import (
	"cmp"
	"slices"
	"sync/atomic"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

// Policy is the operator's lists and limits. It is never changed, only replaced.
type Policy struct {
	Wallets   Parties                     `json:"wallets"` // Safes included
	Trusted   Parties                     `json:"trusted"`
	Blocked   []common.Address            `json:"blocked"`
	Limits    []Limit                     `json:"limits"`
	Fees      []FeeCap                    `json:"fees"`
	TokenFees []TokenFee                  `json:"tokenFees"`
	MinTrust  verdict.Trust               `json:"minTrust"`
	Severity  map[string]verdict.Severity `json:"severity"` // by finding code

	// ReviewsUnknownCalls is set if a call that nothing describes needs a person, even where a run can bound it.
	ReviewsUnknownCalls bool `json:"reviewsUnknownCalls,omitzero"`

	DollarLimits    []DollarLimit    `json:"dollarLimits,omitempty"`
	TrustedMessages []TrustedMessage `json:"trustedMessages,omitempty"`
	TestnetOnly     bool             `json:"testnetOnly,omitzero"`

	// Scopes have what holds for one wallet alone. To go by a wallet's own trusted addresses, use [Policy.For].
	Scopes []Scope `json:"scopes,omitempty"`
	// OFAC is nil unless that list is on. It comes from the last sync, and not from the config.
	OFAC *BlockList `json:"ofac,omitempty"`

	// Hash covers all the fields above.
	Hash string `json:"-"`

	// Watched is what agents have had the watchers follow, under a delegation.
	// Those addresses are not the operator's, so nothing may trust them.
	Watched Parties `json:"-"`

	// index is empty until IndexWallets is called.
	index walletIndex

	// For sets these: the policy that it started from, and the addresses that not all of its wallets trust.
	whole         *Policy
	trustedBySome Parties
}

// Current holds the policy in force, which a reload replaces.
type Current = atomic.Pointer[Policy]

// Followed returns every address that the watchers follow, the operator's first.
func (p *Policy) Followed() Parties { return slices.Concat(p.Wallets, p.Watched) }

// Follows reports whether an address is among those that Followed returns for a chain.
func (p *Policy) Follows(chainID uint64, address common.Address) bool {
	return p.HasWallet(chainID, address) || p.Watched.Has(chainID, address)
}

// OnlyWatches reports whether an address is followed without being the operator's.
func (p *Policy) OnlyWatches(chainID uint64, address common.Address) bool {
	return p.Watched.Has(chainID, address) && !p.HasWallet(chainID, address)
}

// OnlyWallet returns the wallet of a chain that has exactly one, and otherwise nil.
func (p *Policy) OnlyWallet(chainID uint64) *common.Address {
	var only *common.Address
	for _, wallet := range p.Wallets {
		if wallet.Safe || !wallet.On(chainID) {
			continue
		}
		if only != nil && *only != wallet.Address {
			return nil
		}
		only = &wallet.Address
	}
	return only
}

// IsListed reports whether the operator has named an address, as a wallet or as trusted.
func (p *Policy) IsListed(chainID uint64, address common.Address) bool {
	return p.HasWallet(chainID, address) || p.Trusted.Has(chainID, address)
}

// IsListedForChain reports whether an entry names this very chain, which says that the
// address is meant here even if it has no code yet.
func (p *Policy) IsListedForChain(chainID uint64, address common.Address) bool {
	declares := func(party Party) bool { return party.Address == address && slices.Contains(party.Chains, chainID) }
	return slices.ContainsFunc(p.walletsToSearch(address), declares) || slices.ContainsFunc(p.Trusted, declares)
}

// Name returns a name for an address that no stranger chose, or "".
func (p *Policy) Name(network *chain.Network, address common.Address) string {
	wallet, _ := p.Wallet(network.ID, address)
	trusted, _ := p.Trusted.Find(network.ID, address)
	canonical := network.Canonical(address)
	return cmp.Or(wallet.Name, trusted.Name, canonical.Symbol, canonical.Name)
}

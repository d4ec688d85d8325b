package policy

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"
)

// BlockList is a list of blocked addresses that someone else keeps.
type BlockList struct {
	// Addresses is empty until the list has been fetched.
	Addresses []common.Address `json:"addresses,omitempty"`
}

// IsBlocked reports whether the config or the OFAC list blocks an address.
func (p *Policy) IsBlocked(address common.Address) bool {
	return slices.Contains(p.Blocked, address) || p.IsSanctioned(address)
}

// IsSanctioned reports whether the OFAC list is on, and has an address.
func (p *Policy) IsSanctioned(address common.Address) bool {
	return p.OFAC != nil && slices.Contains(p.OFAC.Addresses, address)
}

// AllBlocked returns every address for which IsBlocked holds.
func (p *Policy) AllBlocked() []common.Address {
	if p.OFAC == nil {
		return p.Blocked
	}
	return slices.Concat(p.Blocked, p.OFAC.Addresses)
}

package policy

import (
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/verdict"
)

// Party is an address that the operator has named.
type Party struct {
	Name    string         `json:"name"`
	Address common.Address `json:"address"`
	Chains  []uint64       `json:"chains"` // empty for all
	Safe    bool           `json:"safe,omitzero"`

	// Delegate is set for a trusted contract whose code a wallet may run as its own, under EIP-7702.
	Delegate bool `json:"delegate,omitzero"`

	// RequireCheck makes an alert of anything that the wallet sends without a verdict.
	RequireCheck bool `json:"requireCheck,omitzero"`
	// BoundBy is the operator's word on what keeps the wallet from the chain. It is empty if nothing does.
	BoundBy Binding `json:"boundBy,omitempty"`
	// PauseOn says which critical alerts pause the wallet.
	PauseOn PauseTrigger `json:"pauseOn,omitempty"`
	// Poll is the shortest interval between two reads of a Safe's queue.
	Poll time.Duration `json:"-"`
}

// Binding is what stands between an agent and the chain.
type Binding string

const (
	// ByGate means that whoever can sign for the wallet can send its transactions only through the gate.
	ByGate Binding = "gate"
	// BySigner means that only the signer can use the wallet's key.
	BySigner Binding = "signer"
)

// On reports whether the entry applies on a chain.
func (p Party) On(chainID uint64) bool {
	return len(p.Chains) == 0 || slices.Contains(p.Chains, chainID)
}

// Parties is a list of named addresses.
type Parties []Party

// Find returns the entry for an address on a chain.
func (ps Parties) Find(chainID uint64, address common.Address) (Party, bool) {
	for _, party := range ps {
		if party.Address == address && party.On(chainID) {
			return party, true
		}
	}
	return Party{}, false
}

// NameOf returns the name that an address has on any chain, or "".
func (ps Parties) NameOf(address common.Address) string {
	for _, party := range ps {
		if party.Address == address && party.Name != "" {
			return party.Name
		}
	}
	return ""
}

// Has reports whether an address is listed for a chain.
func (ps Parties) Has(chainID uint64, address common.Address) bool {
	_, ok := ps.Find(chainID, address)
	return ok
}

// HasAnyDelegate reports whether some address is listed for a chain as a delegate.
func (ps Parties) HasAnyDelegate(chainID uint64) bool {
	return slices.ContainsFunc(ps, func(party Party) bool { return party.Delegate && party.On(chainID) })
}

// HasDelegate reports whether an address is listed for a chain as a delegate.
func (ps Parties) HasDelegate(chainID uint64, address common.Address) bool {
	return slices.ContainsFunc(ps, func(party Party) bool { return party.Delegate && party.Address == address && party.On(chainID) })
}

// HasOnAnyChain reports whether an address is listed at all.
func (ps Parties) HasOnAnyChain(address common.Address) bool {
	return slices.ContainsFunc(ps, func(party Party) bool { return party.Address == address })
}

// Named shows an address in full, after the name that it has on any chain.
func (ps Parties) Named(address common.Address) string {
	return verdict.Named(ps.NameOf(address), address)
}

package policy

import (
	"cmp"
	"slices"

	"github.com/ethereum/go-ethereum/common"
)

// Scope is what one wallet or Safe may deal with, where that differs from the others.
type Scope struct {
	Wallet Party `json:"wallet"`
	// Trusted are the addresses that this wallet alone trusts.
	Trusted Parties `json:"trusted,omitempty"`
	// OnlyTrusted asks for review of any payee, spender or contract that is neither listed nor built in.
	OnlyTrusted bool `json:"onlyTrusted,omitzero"`
	// BarredProtocols are the built-in protocols that the wallet's list of protocols leaves out.
	BarredProtocols []string `json:"barredProtocols,omitempty"`
}

// ScopesOf returns a wallet's scopes on a chain. It has one for each entry of the config that sets any.
func (p *Policy) ScopesOf(chainID uint64, wallet common.Address) []Scope {
	var scopes []Scope
	for _, scope := range p.Scopes {
		if scope.Wallet.Address == wallet && scope.Wallet.On(chainID) {
			scopes = append(scopes, scope)
		}
	}
	return scopes
}

// For returns the policy as it holds for some wallets together. Its Trusted also has the addresses that each of them
// trusts on its own. One that only some of them trust is left out, so that no wallet's trust can spend another's funds.
//
// If p is itself the result of For, the wallets that it was made for play no part.
func (p *Policy) For(chainID uint64, wallets ...common.Address) *Policy {
	whole := cmp.Or(p.whole, p)
	if len(whole.Scopes) == 0 {
		return whole
	}
	lists := make([]Parties, len(wallets))
	for i, wallet := range wallets {
		for _, scope := range whole.ScopesOf(chainID, wallet) {
			lists[i] = append(lists[i], scope.Trusted...)
		}
	}
	view := *whole
	view.whole = whole
	view.Trusted = slices.Clone(whole.Trusted)
	for _, party := range slices.Concat(lists...) {
		lacksParty := func(list Parties) bool { return !list.Has(chainID, party.Address) }
		isTrustedByAll := len(lists) == 1 || party.On(chainID) && !slices.ContainsFunc(lists, lacksParty)
		if isTrustedByAll {
			view.Trusted = append(view.Trusted, party)
		} else {
			view.trustedBySome = append(view.trustedBySome, party)
		}
	}
	return &view
}

// Named returns every party that an address must not be mistaken for. Being among them grants nothing.
func (p *Policy) Named() Parties { return slices.Concat(p.namedLists()...) }

// AppendNamed appends the addresses of Named. It copies no entries, which with thousands of wallets would slow every verdict.
func (p *Policy) AppendNamed(addresses []common.Address) []common.Address {
	for _, list := range p.namedLists() {
		addresses = slices.Grow(addresses, len(list))
		for i := range list {
			addresses = append(addresses, list[i].Address)
		}
	}
	return addresses
}

func (p *Policy) namedLists() []Parties { return []Parties{p.Wallets, p.Trusted, p.trustedBySome} }

// TrustedByAny returns the addresses that any wallet trusts. It is for watching them, and never for judging a request.
func (p *Policy) TrustedByAny() Parties {
	parties := slices.Clone(p.Trusted)
	for _, scope := range p.Scopes {
		for _, party := range scope.Trusted {
			if len(party.Chains) == 0 {
				party.Chains = scope.Wallet.Chains
			}
			parties = append(parties, party)
		}
	}
	return parties
}

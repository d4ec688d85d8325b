package policy

import "github.com/ethereum/go-ethereum/common"

// walletIndex has the entries of a list of wallets by their address.
type walletIndex struct {
	list      Parties
	byAddress map[common.Address]Parties
}

// isOf reports whether the index was made of this very list.
func (x walletIndex) isOf(list Parties) bool {
	return len(list) > 0 && len(list) == len(x.list) && &list[0] == &x.list[0]
}

// IndexWallets makes it take no longer to find a wallet among thousands than among few. Call it before the policy is shared.
func (p *Policy) IndexWallets() {
	p.index = walletIndex{list: p.Wallets, byAddress: make(map[common.Address]Parties, len(p.Wallets))}
	for _, wallet := range p.Wallets {
		p.index.byAddress[wallet.Address] = append(p.index.byAddress[wallet.Address], wallet)
	}
}

// walletsToSearch returns a list that has all of an address's entries. A copy of the policy
// that was given other wallets still carries the index of the original, which must not answer for it.
func (p *Policy) walletsToSearch(address common.Address) Parties {
	if p.index.isOf(p.Wallets) {
		return p.index.byAddress[address]
	}
	return p.Wallets
}

// Wallet returns the entry of one of the operator's wallets or Safes on a chain.
func (p *Policy) Wallet(chainID uint64, address common.Address) (Party, bool) {
	return p.walletsToSearch(address).Find(chainID, address)
}

// HasWallet reports whether an address is one of the operator's wallets or Safes on a chain.
func (p *Policy) HasWallet(chainID uint64, address common.Address) bool {
	return p.walletsToSearch(address).Has(chainID, address)
}

// WalletName returns the name that a wallet has on any chain, or "".
func (p *Policy) WalletName(address common.Address) string {
	return p.walletsToSearch(address).NameOf(address)
}

package policy

import (
	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

// PauseTrigger says which critical alerts about a wallet pause it. The empty one means none.
type PauseTrigger string

const (
	// OnBreach is for what the chain shows to have gone round the guard, or to have done more harm than the guard found.
	OnBreach PauseTrigger = "breach"
	// OnReject is for a breach, and also for a request that is rejected as harmful. The wallet's agent can cause that at will.
	OnReject PauseTrigger = "reject"
)

// PauseTriggerOf returns what pauses a wallet on a chain. Nothing pauses an address that is not the operator's.
func (p *Policy) PauseTriggerOf(chainID uint64, wallet common.Address) PauseTrigger {
	party, _ := p.Wallet(chainID, wallet)
	return party.PauseOn
}

// VouchesFor reports whether an asset is the coin, a listed token or one that the config names for a wallet.
// Whoever controls any other token can make it show a loss at will, even if the wallet has dealt with it.
func (p *Policy) VouchesFor(network *chain.Network, wallet common.Address, asset verdict.Asset) bool {
	_, isLimited := p.LimitOn(network, wallet, asset)
	isTrusted := p.For(network.ID, wallet).Trusted.Has(network.ID, asset.Address())
	return asset == verdict.Native || network.Can(asset.Address(), chain.LogTruly) || isLimited || isTrusted
}

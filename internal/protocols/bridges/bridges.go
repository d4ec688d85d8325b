// Package bridges reads deposits from Ethereum at the rollups' own bridges. A simulation shows only what leaves this chain.
package bridges

import (
	"embed"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
	"github.com/clearwatch/clearwatch/verdict"
)

// coinBridge is what holds of a contract that bridges only the coin, and so needs no allowance.
const coinBridge = protocol.Bridge &^ chain.HoldAllowances

//go:embed *.json
var files embed.FS

// Protocol is the bridges of Optimism, Base and Arbitrum. The hints also fit their copies, and withdrawals.
var Protocol = protocol.Protocol{
	Contracts: slices.Concat(optimism.contracts(), base.contracts(), arbitrumContracts),
	Hints: []protocol.Hint{{
		Functions: []string{
			"depositETHTo(address credited,uint32,bytes)",
			"bridgeETHTo(address credited,uint32,bytes)",
			"depositERC20To(address,address,address credited,uint256,uint32,bytes)",
			"bridgeERC20To(address,address,address credited,uint256,uint32,bytes)",
			"outboundTransfer(address,address credited,uint256,uint256,uint256,bytes)",
			"withdrawEth(address credited)",
		},
		Read: protocol.Credits,
	}},
}

// counterparts has the symbol of the token that a bridge pays out for each listed token of Ethereum.
type counterparts map[string]string

// on returns the token that a rollup's bridge pays out for a token, or nil if that is not known.
func (pairs counterparts) on(c *protocol.Call, chainID uint64, token common.Address) *verdict.Asset {
	return protocol.ListedOn(chainID, pairs[c.Network.Canonical(token).Symbol])
}

// coinTransfer is a deposit of all the coin that a call sends.
func coinTransfer(c *protocol.Call, chainID uint64, to common.Address) protocol.BridgeTransfer {
	return protocol.BridgeTransfer{
		Gives: c.Pays(c.Network.NativeToken(), c.Value), ChainID: chainID, To: to, Output: new(verdict.Native), Least: c.Value,
	}
}

func onEthereum(addresses ...string) protocol.Addresses {
	return protocol.Addresses{protocol.Ethereum: addresses}
}

// Package chain reads EVM chains over JSON-RPC, and knows how they differ.
//
// State is read at one block, by hash, so that a lagging node gives an error
// and not a mix of blocks. Errors name an endpoint by its config key: its URL
// often holds a secret.
package chain

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/params"

	"github.com/clearwatch/clearwatch/verdict"
)

// Network describes one chain.
type Network struct {
	Name  string
	ID    uint64
	Coin  string
	Stack Stack
	// Testnet marks a chain whose coin is worth nothing.
	Testnet bool
	Fork    Fork // empty for the newest that the block header shows
	// MaxHeadAge is how old the newest block may be before the node counts as
	// lagging. It is zero on a chain that makes blocks only on demand.
	MaxHeadAge time.Duration
	// KeepsOwnTime is set for a pinned fork or a replay, whose runs and prices go by the head's time and not the machine's.
	KeepsOwnTime bool
	Endpoints    []Endpoint
	RPCEnv       string // the environment variable that replaces the public endpoints
	Contracts    map[common.Address]Canonical
	MaxFee       verdict.DecimalAmount // what a fee may come to, in the coin, where the policy does not say
	PriceFeeds   map[verdict.Asset]PriceFeed
	// SequencerFeed says whether a rollup's sequencer is up. It is zero on a chain that has none.
	SequencerFeed common.Address
	// Bundler is the URL to which the gate relays user operations. It is empty if there is none.
	Bundler string

	// The rest is for the watchers. A URL is empty where there is none.
	WS      string // JSON-RPC over WebSocket
	Feed    string // a relay of Arbitrum's sequencer feed
	SafeAPI string // the Safe Transaction Service, up to and including /api
	// Poll is the time between two questions, where nothing is pushed.
	Poll time.Duration
	// BlindAfter is how long a watcher may fail before that is an alert.
	BlindAfter time.Duration
	// TraceBlocks has blocks traced, to find the coin that accounts with code pay.
	TraceBlocks bool
}

// IsPublic reports whether the chain is read through the built-in public endpoints.
func (n *Network) IsPublic() bool {
	known := BuiltIn(n.ID)
	return known != nil && slices.Equal(known.Endpoints, n.Endpoints)
}

// NativeToken describes the chain's coin.
func (n *Network) NativeToken() verdict.Token {
	return verdict.Token{Asset: verdict.Native, Symbol: n.Coin, Decimals: new(uint8(18))}
}

// GasCap returns the most gas that one transaction may name.
func (n *Network) GasCap(head *Header) uint64 {
	if n.Stack.GasCap > 0 {
		return n.Stack.GasCap
	}
	rules := n.Rules(head)
	if rules.OsakaTime != nil && rules.AmsterdamTime == nil {
		return min(params.MaxTxGas, uint64(head.GasLimit))
	}
	return uint64(head.GasLimit)
}

// IsNative reports whether a call to this account runs code of the node's own,
// about which a run in geth's EVM says nothing.
func (n *Network) IsNative(address common.Address, code []byte) bool {
	// No contract may start with 0xef, so chains use that byte to mark code of
	// their own: B20 tokens on Base, Stylus programs on Arbitrum.
	if !types.IsEIP7702Delegation(code) && bytes.HasPrefix(code, []byte{0xef}) {
		return true
	}
	return slices.ContainsFunc(n.Stack.NativeCode, func(native AddressRange) bool { return native.Has(address) })
}

var (
	ethereumPrecompiles = addressRange("0x01", "0x0100")
	reservedAddresses   = addressRange("0x01", "0xffff")
)

// IsPrecompile reports whether an address lies in the range of Ethereum's
// precompiles, or belongs to a precompile of this chain.
func (n *Network) IsPrecompile(address common.Address) bool {
	if ethereumPrecompiles.Has(address) {
		return true
	}
	return reservedAddresses.Has(address) && n.IsNative(address, nil)
}

// Networks is a list of chains.
type Networks []*Network

// Find looks a chain up by name, in any letter case, or by decimal id. It
// returns nil if there is none.
func (ns Networks) Find(nameOrID string) *Network {
	for _, network := range ns {
		if strings.EqualFold(network.Name, nameOrID) || strconv.FormatUint(network.ID, 10) == nameOrID {
			return network
		}
	}
	return nil
}

// ByID returns the chain with that id, or nil.
func (ns Networks) ByID(id uint64) *Network {
	for _, network := range ns {
		if network.ID == id {
			return network
		}
	}
	return nil
}

// String lists the chains for an error message.
func (ns Networks) String() string {
	names := make([]string, len(ns))
	for i, network := range ns {
		names[i] = network.Name + " (" + strconv.FormatUint(network.ID, 10) + ")"
	}
	return strings.Join(names, ", ")
}

// Package chain reads EVM chains over JSON-RPC, and knows how they differ.
//
// State is read at one block, by hash, so that a lagging node gives an error
// and not a mix of blocks. Errors name an endpoint by its config key: its URL
// often holds a secret.
package chain

import (
	"bytes"
	"math/big"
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
	Endpoints  []Endpoint
	RPCEnv     string // the environment variable that replaces the public endpoints
	Contracts  map[common.Address]Canonical
	MaxFee     verdict.Whole // what a fee may come to, in the coin, where the policy does not say

	// For the watchers. A URL is empty where there is none.
	WS          string        // JSON-RPC over WebSocket
	Feed        string        // a relay of Arbitrum's sequencer feed
	SafeAPI     string        // the Safe Transaction Service, up to and with /api
	Poll        time.Duration // between questions, where nothing is pushed
	BlindAfter  time.Duration // of failure, until it is an alert
	TraceBlocks bool          // for the coin that accounts with code pay
}

// Fork is a version of the EVM's rules.
type Fork string

// Forks lists the forks that a chain can be held to, oldest first.
var Forks = []Fork{"cancun", "prague", "osaka", "amsterdam"}

// IsPublic reports whether the chain is read through the built-in public endpoints.
func (n *Network) IsPublic() bool {
	known := Known().ByID(n.ID)
	return known != nil && slices.Equal(known.Endpoints, n.Endpoints)
}

// NativeToken describes the chain's coin.
func (n *Network) NativeToken() verdict.Token {
	return verdict.Token{Asset: verdict.Native, Symbol: n.Coin, Decimals: new(uint8(18))}
}

// Rules returns the EVM rules for the block after head.
func (n *Network) Rules(head *Header) *params.ChainConfig {
	fork := n.Fork
	if fork == "" {
		// Amsterdam adds slotNumber to the header. Going by that, not by a date,
		// is also right for a local copy of a chain, and on the day a chain forks.
		fork = "osaka"
		if n.Stack.HasEthereumForks && head.SlotNumber != nil {
			fork = "amsterdam"
		}
	}
	since := func(f Fork) *uint64 {
		if slices.Index(Forks, fork) < slices.Index(Forks, f) {
			return nil
		}
		return new(uint64)
	}
	rules := *params.AllDevChainProtocolChanges
	rules.ChainID = new(big.Int).SetUint64(n.ID)
	rules.PragueTime, rules.OsakaTime, rules.AmsterdamTime, rules.BogotaTime = since("prague"), since("osaka"), since("amsterdam"), nil
	if n.ID == params.MainnetChainConfig.ChainID.Uint64() || n.ID == params.SepoliaChainConfig.ChainID.Uint64() {
		rules.BlobScheduleConfig, rules.BPO2Time = params.MainnetChainConfig.BlobScheduleConfig, since("osaka")
	}
	return &rules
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
	return ethereumPrecompiles.Has(address) || reservedAddresses.Has(address) && n.IsNative(address, nil)
}

// Networks is a list of chains.
type Networks []*Network

// Find looks a chain up by name, in any letter case, or by decimal id. It
// returns nil if there is none.
func (ns Networks) Find(nameOrID string) *Network {
	for _, n := range ns {
		if strings.EqualFold(n.Name, nameOrID) || strconv.FormatUint(n.ID, 10) == nameOrID {
			return n
		}
	}
	return nil
}

// ByID returns the chain with that id, or nil.
func (ns Networks) ByID(id uint64) *Network { return ns.Find(strconv.FormatUint(id, 10)) }

// String lists the chains for an error message.
func (ns Networks) String() string {
	names := make([]string, len(ns))
	for i, n := range ns {
		names[i] = n.Name + " (" + strconv.FormatUint(n.ID, 10) + ")"
	}
	return strings.Join(names, ", ")
}

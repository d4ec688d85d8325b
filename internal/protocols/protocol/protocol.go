// Package protocol is what a protocol's folder is written with.
//
// A [Protocol] lists its contracts and messages. Each has a function that is given a [Call], and that
// adds what the call promises to the request's meaning. The decode stage finds which function fits.
package protocol

import (
	"embed"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/metadata"
)

// Protocol is all that clearwatch knows of one protocol.
type Protocol struct {
	// Name is how a wallet's config chooses it. The list of protocols sets it, except for those that every wallet may use.
	Name string

	// Contracts are known by their address.
	Contracts []Contract
	// Messages are typed data, known by their shape.
	Messages []Message

	// Hints are functions that are known by their selector, at any address. A selector proves nothing
	// about a contract, so a hint can only add a finding. It never describes a call, or makes one trusted.
	Hints []Hint
	// Inspect is a hint that may ask the chain. If it is set, it is given every call of a function.
	Inspect func(*Call)
}

// Contract is one of a protocol's contracts, on all the chains that have it.
type Contract struct {
	// Role names the contract in code, and in the config under chains.NAME.contracts.
	Role      chain.Role
	Name      string
	Can       chain.Capabilities
	Addresses Addresses
	// Protocol is the Name of its protocol. The list of protocols sets it.
	Protocol string

	// Interfaces describe its functions. The first that has a function is used for it.
	Interfaces []Interface
	// FormatOf returns our words for a message that names the contract, or nil. It is nil if there are never any.
	FormatOf func(*abi.TypedData) *metadata.Format
	// DescribesProxies is set if any proxy that runs this code is the same thing.
	// That holds of a smart account, but a proxy of USDC's code is not USDC.
	DescribesProxies bool
	// IsDiamond is set if each function has its own code, which its owner can replace (ERC-2535).
	IsDiamond bool
	// Lender is set for a contract whose loans can be liquidated.
	Lender *Lender
}

// Addresses lists a contract's deployments, by chain id.
type Addresses map[uint64][]string

// The keys of Addresses.
const (
	// EveryChain is for an address that follows from the contract's code, and so holds on the operator's own chains too.
	EveryChain   = 0
	Ethereum     = 1
	Optimism     = 10
	Monad        = 143
	Base         = 8453
	MonadTestnet = 10143
	Arbitrum     = 42161
	Sepolia      = 11155111
)

// Canonical returns what a chain's table of contracts holds for the contract.
func (c Contract) Canonical() chain.Canonical {
	return chain.Canonical{Role: c.Role, Name: c.Name, Can: c.Can, Protocol: c.Protocol}
}

// Interface is one of our ERC-7730 descriptors, with the meaning of its functions.
type Interface struct {
	Descriptor *metadata.Descriptor
	// Read is called once the descriptor has put the call into words. Unless it clears c.Reading.Stated,
	// it must add all that the call does to assets to the meaning, and the simulation is held to that.
	Read func(c *Call, function string)
}

// MustLoad reads a descriptor that is embedded in a protocol's folder. Such a file names no deployments.
func MustLoad(files embed.FS, name string) *metadata.Descriptor {
	descriptor, err := metadata.Load(files, name+".json")
	if err != nil {
		panic(err)
	}
	descriptor.ID = "builtin/" + name
	return descriptor
}

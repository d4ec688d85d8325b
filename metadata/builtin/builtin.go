// Package builtin holds the ERC-7730 descriptors that clearwatch ships. They
// name no deployments: the decode stage says which contract each one fits.
package builtin

import (
	"embed"

	"github.com/clearwatch/clearwatch/metadata"
)

// Files is the descriptors' source.
//
//go:embed *.json
var Files embed.FS

// The descriptors.
var (
	ERC20             = load("erc20")
	ERC721            = load("erc721")
	ERC1155           = load("erc1155")
	ERC4626           = load("erc4626")
	Wrapped           = load("wrapped")
	Permit2           = load("permit2")
	Multicall         = load("multicall")
	Multicall3        = load("multicall3")
	Account           = load("account")
	EntryPoint        = load("entrypoint")
	Safe              = load("safe")
	SafeLibraries     = load("safe-libraries")
	V2Router          = load("uniswap-v2-router")
	V3Router          = load("uniswap-v3-router")
	V3Router02        = load("uniswap-v3-router-02")
	UniversalRouter   = load("universal-router")
	TokenSignatures   = load("token-signatures")
	Permit2Signatures = load("permit2-signatures")
)

func load(name string) *metadata.Descriptor {
	descriptor, err := metadata.Load(Files, name+".json")
	if err != nil {
		panic(err)
	}
	descriptor.ID = "builtin/" + name
	return descriptor
}

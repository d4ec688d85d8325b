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
	ERC20   = load("erc20")
	ERC721  = load("erc721")
	ERC1155 = load("erc1155")
	Wrapped = load("wrapped")
)

func load(name string) *metadata.Descriptor {
	descriptor, err := metadata.Load(Files, name+".json")
	if err != nil {
		panic(err)
	}
	descriptor.ID = "builtin/" + name
	return descriptor
}

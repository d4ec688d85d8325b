// Package tokens reads the token standards: ERC-20 with its permits and payments, ERC-721, ERC-1155,
// the vaults of ERC-4626, and a chain's wrapped coin. The addresses of listed tokens are with their chain.
package tokens

import (
	"embed"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
	"github.com/clearwatch/clearwatch/verdict"
)

//go:embed *.json
var files embed.FS

var (
	erc20   = protocol.Interface{Descriptor: protocol.MustLoad(files, "erc20"), Read: readToken}
	erc721  = protocol.Interface{Descriptor: protocol.MustLoad(files, "erc721"), Read: readToken}
	erc1155 = protocol.Interface{Descriptor: protocol.MustLoad(files, "erc1155"), Read: readToken}
	vault   = protocol.Interface{Descriptor: protocol.MustLoad(files, "erc4626"), Read: readVault}
	wrapped = protocol.Interface{Descriptor: protocol.MustLoad(files, "wrapped"), Read: readWrap}
)

// Protocol is the token standards.
var Protocol = protocol.Protocol{
	Contracts: []protocol.Contract{
		{Role: chain.ListedToken, Interfaces: []protocol.Interface{erc20}, FormatOf: FormatOf},
		{Role: chain.Wrapped, Interfaces: []protocol.Interface{wrapped, erc20}, FormatOf: FormatOf},
	},
	Messages: messages,
	Hints: []protocol.Hint{
		{
			Functions: []string{"withdraw(uint256,address credited,address)", "redeem(uint256,address credited,address)"},
			Read:      protocol.Credits,
		},
		claimRights,
		claimTransfers,
	},
}

// InterfacesOf returns the interfaces that a contract says it has. With no chain to ask, that may be any.
func InterfacesOf(target verdict.Account) []protocol.Interface {
	if target.Kind == "" {
		return []protocol.Interface{erc20, erc721, erc1155, vault}
	}
	var interfaces []protocol.Interface
	switch target.Standard {
	case verdict.ERC20:
		interfaces = append(interfaces, erc20)
	case verdict.ERC721:
		interfaces = append(interfaces, erc721)
	case verdict.ERC1155:
		interfaces = append(interfaces, erc1155)
	}
	if target.Underlying != nil {
		interfaces = append(interfaces, vault)
	}
	return interfaces
}

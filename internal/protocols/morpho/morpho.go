// Package morpho reads Morpho Blue, and what hands over all of an account's positions there.
package morpho

import (
	"embed"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
	"github.com/clearwatch/clearwatch/verdict"
)

const authorizationType = "Authorization(address authorizer,address authorized,bool isAuthorized,uint256 nonce,uint256 deadline)"

//go:embed *.json
var files embed.FS

// Protocol is Morpho Blue.
var Protocol = protocol.Protocol{
	Contracts: []protocol.Contract{{
		Role: "morpho-blue", Name: "Morpho Blue",
		// None of its positions is sure to stay its owner's. See readMarket.
		Can: chain.BehaveAsWritten | chain.HoldAllowances | chain.KeepPositions,
		Addresses: protocol.Addresses{
			protocol.Ethereum: {"0xBBBBBbbBBb9cC5e90e3b3Af64bdAF62C37EEFFCb"},
			protocol.Base:     {"0xBBBBBbbBBb9cC5e90e3b3Af64bdAF62C37EEFFCb"},
			protocol.Optimism: {"0xce95AfbB8EA029495c66020883F87aaE8864AF92"},
			protocol.Arbitrum: {"0x6c247b1F6182318877311737BaC0844bAa518F5e"},
			protocol.Monad:    {"0xD5D960E8C380B724a48AC59E2DfF1b2CB4a1eAee"},
		},
		Interfaces: []protocol.Interface{{Descriptor: protocol.MustLoad(files, "morpho-blue"), Read: readMarket}},
		Lender:     &protocol.Lender{LoanIn: loanIn, Health: health, Debt: debtShares},
	}},
	Messages: []protocol.Message{{
		Fits:    protocol.HasShape("", "authorized", "isAuthorized"),
		IsKnown: protocol.HasType(authorizationType),
		Read:    func(s *protocol.Signed) { s.SetAuthority(s.Arg("authorized"), s.Arg("isAuthorized").Bool()) },
	}},
	Hints: []protocol.Hint{
		{Functions: []string{"setAuthorization(address party,bool given)"}, Read: protocol.HandsOver(verdict.Authority)},
	},
}

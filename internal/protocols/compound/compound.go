// Package compound reads the USDC markets of Compound V3. At any other address, it knows
// who gains from a call of a market, and what hands an account to a manager.
package compound

import (
	"embed"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
	"github.com/clearwatch/clearwatch/verdict"
)

//go:embed *.json
var files embed.FS

// Protocol is Compound V3.
var Protocol = protocol.Protocol{
	Contracts: []protocol.Contract{{
		Role: "compound-v3-market", Name: "Compound V3",
		Can: chain.BehaveAsWritten | chain.HoldAllowances | chain.KeepPositions | chain.IssueReceipts | chain.BeUpgraded,
		Addresses: protocol.Addresses{
			protocol.Ethereum: {"0xc3d688B66703497DAA19211EEdff47f25384cdc3"},
			protocol.Base:     {"0xb125E6687d4313864e53df431d5425969c15Eb2F"},
			protocol.Optimism: {"0x2e44e174f7D53F0212823acC11C01A11d58c5bCB"},
			protocol.Arbitrum: {"0x9c4ec768c28520B50860ea7a15bd7213a9fF58bf"},
		},
		Interfaces: []protocol.Interface{{Descriptor: protocol.MustLoad(files, "compound-market"), Read: readMarket}},
		Lender: &protocol.Lender{
			LoanIn: loanIn, PledgeIn: pledgeIn, HasSilentLoans: true, IssuesAny: issuesAny, MoveIn: moveIn,
			Health: health, Debt: debt, CanOverdraw: hasCollateral,
		},
	}},
	Messages: []protocol.Message{{
		Fits:    protocol.HasShape("", "manager", "isAllowed"),
		IsKnown: protocol.HasType("Authorization(address owner,address manager,bool isAllowed,uint256 nonce,uint256 expiry)"),
		Read:    func(s *protocol.Signed) { s.SetAuthority(s.Arg("manager"), s.Arg("isAllowed").Bool()) },
	}},
	Hints: []protocol.Hint{
		{Functions: []string{"allow(address party,bool given)"}, Read: protocol.HandsOver(verdict.Authority)},
		{
			Functions: []string{
				"supplyTo(address credited,address,uint256)",
				"supplyFrom(address,address credited,address,uint256)",
				"withdrawTo(address credited,address,uint256 withdrawn)",
				"withdrawFrom(address,address credited,address,uint256 withdrawn)",
			},
			Read: protocol.Credits,
		},
	},
}

// Package aave reads the pool of Aave V3. At any other address, it knows who gains from
// a call of a pool or a gateway, and what delegates credit.
package aave

import (
	"embed"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
	"github.com/clearwatch/clearwatch/verdict"
)

const poolRole chain.Role = "aave-v3-pool"

//go:embed *.json
var files embed.FS

// Protocol is Aave.
var Protocol = protocol.Protocol{
	Contracts: []protocol.Contract{{
		Role: poolRole, Name: "Aave V3",
		Can: chain.BehaveAsWritten | chain.HoldAllowances | chain.KeepPositions | chain.IssueReceipts | chain.BeUpgraded,
		Addresses: protocol.Addresses{
			protocol.Ethereum: {"0x87870Bca3F3fD6335C3F4ce8392D69350B4fA4E2"},
			protocol.Base:     {"0xA238Dd80C259a72e81d7e4664a9801593F98d1c5"},
			protocol.Optimism: {"0x794a61358D6845594F94dc1DB02A252b5b4814aD"},
			protocol.Arbitrum: {"0x794a61358D6845594F94dc1DB02A252b5b4814aD"},
			protocol.Monad:    {"0x69a5F9AD4f96ebf0a0C792dD42a01cC5C0102fef"},
			protocol.Sepolia:  {"0x6Ae43d3271ff6888e7Fc43Fd7321a503ff738951"},
		},
		Interfaces: []protocol.Interface{{Descriptor: protocol.MustLoad(files, "aave-pool"), Read: readPool}},
		Lender: &protocol.Lender{
			LoanIn: loanIn, AllowsToEdge: allowsToEdge, HasCollateral: hasCollateral,
			IssuesAny: issuesAny, RecipientIn: recipientIn, Health: health, Debt: debt,
		},
	}},
	Messages: []protocol.Message{{
		Fits:    protocol.HasShape("DelegationWithSig", "delegatee", "value"),
		IsKnown: protocol.HasType("DelegationWithSig(address delegatee,uint256 value,uint256 nonce,uint256 deadline)"),
		Read:    func(s *protocol.Signed) { s.SetAuthority(s.Arg("delegatee"), s.Arg("value").Bool()) },
	}},
	Hints: []protocol.Hint{
		{
			Functions: []string{"approveDelegation(address party,uint256 given)", "approvePositionManager(address party,bool given)"},
			Read:      protocol.HandsOver(verdict.Authority),
		},
		{
			Functions: []string{
				"supply(address,uint256,address credited,uint16)",
				"deposit(address,uint256,address credited,uint16)",
				"repay(address,uint256,uint256,address credited)",
				"withdraw(address,uint256 withdrawn,address credited)",
				"depositETH(address,address credited,uint16)",
				"withdrawETH(address,uint256 withdrawn,address credited)",
			},
			Read: protocol.Credits,
		},
	},
	Inspect: inspectRepayment,
}

var repay = abi.MustFunction("repay(address asset,uint256 most,uint256,address borrower)")

// inspectRepayment reads what a call of some other pool offers for another's debt, which the borrower can raise before it is mined.
func inspectRepayment(c *protocol.Call) {
	args := c.ArgsAs(repay)
	isBuiltIn := c.Network.Canonical(c.To).Role == poolRole
	if args.Valid() && !isBuiltIn && args.Field("borrower").Address() != c.From {
		c.OfferIfNamed(args.Field("asset").Address(), args.Field("most"))
	}
}

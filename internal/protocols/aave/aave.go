// Package aave knows who gains from a call of an Aave pool or gateway, and what delegates credit.
package aave

import (
	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
	"github.com/clearwatch/clearwatch/verdict"
)

// Protocol is Aave.
var Protocol = protocol.Protocol{
	Messages: []protocol.Message{{
		Fits:    protocol.HasShape("DelegationWithSig", "delegatee", "value"),
		IsKnown: protocol.HasType("DelegationWithSig(address delegatee,uint256 value,uint256 nonce,uint256 deadline)"),
		Read:    func(s *protocol.Signed) { s.SetAuthority(s.Arg("delegatee"), s.Arg("value").Bool()) },
	}},
	Hints: []protocol.Hint{
		{Functions: []string{"approveDelegation(address party,uint256 given)"}, Read: protocol.HandsOver(verdict.Authority)},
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

// inspectRepayment reads what a call offers for another's debt, which the borrower can raise before it is mined.
func inspectRepayment(c *protocol.Call) {
	args := c.ArgsAs(repay)
	borrower := args.Field("borrower").Address()
	if args.Valid() && borrower != c.From && !c.IsWallet(borrower) {
		c.OfferIfNamed(args.Field("asset").Address(), args.Field("most"))
	}
}

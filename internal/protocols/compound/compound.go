// Package compound knows who gains from a call of a Compound V3 market, and what hands an account to a manager.
package compound

import (
	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
	"github.com/clearwatch/clearwatch/verdict"
)

// Protocol is Compound V3.
var Protocol = protocol.Protocol{
	Messages: []protocol.Message{{
		Fits:    protocol.HasShape("", "manager", "isAllowed"),
		IsKnown: protocol.HasType("Authorization(address owner,address manager,bool isAllowed,uint256 nonce,uint256 expiry)"),
		Read:    func(s *protocol.Signed) { s.SetAuthority(s.Arg("manager"), s.Arg("isAllowed").Bool()) },
	}},
	Hints: []protocol.Hint{
		{Functions: []string{"allow(address party,bool given)"}, Read: protocol.HandsOver(verdict.Authority)},
		{
			Functions: []string{
				"withdrawTo(address credited,address,uint256 withdrawn)",
				"withdrawFrom(address,address credited,address,uint256 withdrawn)",
			},
			Read: protocol.Credits,
		},
	},
}

// Package morpho knows what hands over all of an account's positions at Morpho Blue.
package morpho

import (
	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
	"github.com/clearwatch/clearwatch/verdict"
)

const authorizationType = "Authorization(address authorizer,address authorized,bool isAuthorized,uint256 nonce,uint256 deadline)"

// Protocol is Morpho Blue.
var Protocol = protocol.Protocol{
	Messages: []protocol.Message{{
		Fits:    protocol.HasShape("", "authorized", "isAuthorized"),
		IsKnown: protocol.HasType(authorizationType),
		Read:    func(s *protocol.Signed) { s.SetAuthority(s.Arg("authorized"), s.Arg("isAuthorized").Bool()) },
	}},
	Hints: []protocol.Hint{
		{Functions: []string{"setAuthorization(address party,bool given)"}, Read: protocol.HandsOver(verdict.Authority)},
	},
}

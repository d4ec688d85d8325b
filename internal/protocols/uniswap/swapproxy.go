package uniswap

import (
	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
)

// readSwapProxy reads the proxy that sends a token to a Universal Router and then runs its commands, with no Permit2.
// The caller names the router, which could be anyone's contract.
func readSwapProxy(c *protocol.Call, _ string) {
	router := c.Arg("router").Address()
	role := c.Network.Canonical(router).Role
	if _, isUniversal := commandMasks[role]; !isUniversal {
		c.OfferIfNamed(c.Arg("token").Address(), c.Arg("amount"))
		c.Credit(c.From, router)
		sent := c.Token(c.Arg("token").Address()).Quantity(c.Amount("amount"))
		c.Say("Send %s to %s, which is not Uniswap's router", sent, c.Name(router))
		c.MarkUnread("what an unknown router does")
		return
	}
	r := newRoute(c, role)
	r.exchange.Via = router
	r.caller = c.To
	r.give(protocol.AssetOf(c.Arg("token")), c.Amount("amount"))
	r.readPlan(c)
	r.finish(c)
}

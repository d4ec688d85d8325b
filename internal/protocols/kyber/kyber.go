// Package kyber reads the swaps of KyberSwap's aggregator.
package kyber

import (
	"cmp"
	"embed"

	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
	"github.com/clearwatch/clearwatch/pipeline/job"
)

//go:embed *.json
var files embed.FS

// Protocol is KyberSwap. It cannot PayMinimums: it only sees the receiver's balance rise, and a route
// could bring that about with what is the receiver's anyway, such as the proceeds of an open order.
var Protocol = protocol.Protocol{
	Contracts: []protocol.Contract{{
		Role: "kyber-router", Name: "KyberSwap Router", Can: protocol.Aggregator,
		Addresses:  protocol.OnMainnets("0x6131B5fae19EA4f9D964eAc0408E4408b66337b5"),
		Interfaces: []protocol.Interface{{Descriptor: protocol.MustLoad(files, "kyber-router"), Read: readSwap}},
	}},
}

// partialFillBit is the flag that scales the minimum down to what is spent. That leaves out fees, which can be all of the amount.
const partialFillBit = 0

// readSwap states the minimum, which the router checks on the receiver's balance after all fees.
func readSwap(c *protocol.Call, function string) {
	terms := c.Arg("terms")
	if function == "swap" {
		terms = c.Arg("execution").Field("terms")
	}
	gives := c.Pays(c.TradedToken(terms.Field("srcToken")), protocol.AmountOf(terms.Field("amount")))
	receiver := cmp.Or(terms.Field("dstReceiver").Address(), c.From)
	if terms.Field("flags").Big().Bit(partialFillBit) == 1 {
		c.SwapByRoute(gives, receiver)
		return
	}
	least := protocol.AmountOf(terms.Field("minReturnAmount"))
	c.SwapAtLeast(gives, job.Receipt{Token: c.TradedToken(terms.Field("dstToken")), Least: least, To: receiver})
}

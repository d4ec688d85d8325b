package seaport

import (
	"cmp"
	"embed"
	"slices"
	"strings"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// spender is what holds of Seaport and of a conduit: they move an asset only for an order that its owner makes or fills.
const spender = chain.HoldAllowances | chain.HoldItemRights | chain.RunPredictably

//go:embed *.json
var files embed.FS

var contracts = []protocol.Contract{{
	Role: "seaport", Name: "Seaport", Can: spender,
	Addresses:  protocol.Addresses{protocol.EveryChain: {"0x0000000000000068F116a894984e2DB1123eB395"}},
	Interfaces: []protocol.Interface{{Descriptor: protocol.MustLoad(files, "seaport"), Read: readCall}},
}, {
	Role: "seaport-conduit", Name: "OpenSea Conduit", Can: spender,
	Addresses: protocol.Addresses{protocol.Ethereum: {"0x1E0049783F008A0085193E00003D00cd54003c71"}},
}}

// These are Seaport's numbers for the types of items and orders.
const (
	coinItem          = 0
	firstNFTItem      = 2
	contractOrderType = 4
)

// A basic order's type is four times its route, plus its order type. The routes before the first of these pay in the coin.
const (
	typesPerRoute   = 4
	firstTokenRoute = 2
	firstSaleRoute  = 4
)

// purchase is what a caller pays at most, and what the orders that it fills offer.
type purchase struct {
	pays, offered protocol.Outlays
	// unread says why the orders cannot be read as a purchase, if they cannot.
	unread string
	// mayAskMore is set if the orders can ask for more once the call is mined than they do in a run.
	mayAskMore bool
}

const sellsNFT = "it sells an NFT, whose price cannot be checked"

func readCall(c *protocol.Call, function string) {
	switch {
	case function == "cancel":
		c.Say("Cancel %d of the wallet's orders at Seaport", c.Arg("orders").Len())
	case function == "incrementCounter":
		c.Say("Cancel all of the wallet's orders at Seaport")
	case strings.HasPrefix(function, "fulfillBasicOrder"):
		basicPurchase(c, c.Arg("order")).state(c)
	default:
		// These functions pass over an order that is not open.
		bought := purchase{mayAskMore: strings.HasPrefix(function, "fulfillAvailable")}
		for _, order := range protocol.ListOf(c.Arg("orders")) {
			bought.add(c, order)
		}
		bought.state(c)
	}
}

func basicPurchase(c *protocol.Call, order abi.Value) purchase {
	route := order.Field("basicOrderType").Big().Uint64() / typesPerRoute
	if route >= firstSaleRoute {
		return purchase{unread: sellsNFT}
	}
	var bought purchase
	item := c.Token(order.Field("offerToken").Address()).Item(protocol.AmountOf(order.Field("offerIdentifier")))
	bought.offered.Add(item, protocol.AmountOf(order.Field("offerAmount")))
	if route >= firstTokenRoute {
		token := c.Token(order.Field("considerationToken").Address())
		bought.pays.Add(token, protocol.AmountOf(order.Field("considerationAmount")))
		for _, fee := range order.Field("additionalRecipients").Items() {
			bought.pays.Add(token, protocol.AmountOf(fee.Field("amount")))
		}
	}
	return bought
}

// add counts an order at the worse end of its price. The coin that it asks for comes out of the call's value.
func (p *purchase) add(c *protocol.Call, order abi.Value) {
	terms := order.Field("parameters")
	if terms.Field("orderType").Big().Uint64() >= contractOrderType {
		p.unread = "a contract sets the terms of its order"
		p.mayAskMore = true
		return
	}
	consideration := terms.Field("consideration").Items()
	p.mayAskMore = p.mayAskMore || slices.ContainsFunc(consideration, rises)
	for _, asked := range consideration {
		itemType := asked.Field("itemType").Big().Uint64()
		if itemType >= firstNFTItem {
			p.unread = sellsNFT
			return
		}
		if itemType != coinItem {
			token, start, end := readItem(c, asked)
			p.pays.Add(token, filledPart(order, start.Max(end)))
		}
	}
	for _, offered := range terms.Field("offer").Items() {
		token, start, end := readItem(c, offered)
		p.offered.Add(token, filledPart(order, start.Min(end)))
	}
}

// rises reports whether an order asks for more of a token as time passes. Further runs miss that if the order ends before them.
func rises(asked abi.Value) bool {
	isToken := asked.Field("itemType").Big().Uint64() != coinItem
	return isToken && asked.Field("endAmount").Big().Cmp(asked.Field("startAmount").Big()) > 0
}

// filledPart scales an amount to the fraction of an order that is filled. Seaport refuses one that leaves a remainder.
func filledPart(order abi.Value, amount verdict.Amount) verdict.Amount {
	denominator := protocol.AmountOf(order.Field("denominator"))
	if denominator.Sign() == 0 {
		return amount
	}
	return amount.Times(protocol.AmountOf(order.Field("numerator"))).Over(denominator)
}

// state counts nothing as coming back, since an order may be skipped, or be partly filled already.
func (p purchase) state(c *protocol.Call) {
	recipient := cmp.Or(c.Arg("recipient").Address(), c.From)
	c.Credit(c.From, recipient).Bought = p.unread == ""
	if p.unread != "" {
		c.Say("Fill an order at Seaport")
		c.MarkUnread(p.unread)
		if p.mayAskMore {
			c.Unbounded("an order at Seaport that can ask for more once it is mined than in its simulation")
		}
		return
	}
	p.pays.Add(c.Network.NativeToken(), c.Value)
	c.IsValueRead = true
	c.Exchange(job.Exchange{Call: c.ID(), Payer: c.From, Via: c.To, Sort: job.Route, Gives: p.pays})
	c.Show("Pay", "at most "+p.pays.String())
	c.Show("Receive", p.offered.String())
	c.Show("Recipient", c.Name(recipient))
	c.Say("Pay at most %s for %s via Seaport", p.pays, p.offered)
	if recipient != c.From {
		c.Sentence += ", paying out to " + c.Name(recipient)
	}
}

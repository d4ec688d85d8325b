package decode

import (
	"cmp"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// coinStandIn is how CoW and 1inch name the coin.
var coinStandIn = common.HexToAddress("0xEeeeeEeeeEeEeeEeEeEeeEEEeeeeEeeeeeeeEEeE")

// order reads the orders of Seaport, CoW and 1inch. No price is known here, so
// none of them is understood until the operator trusts its contract.
func (c *call) order(maker common.Address, name string) {
	switch {
	case name == "OrderComponents":
		c.seaportOrder(c.args)
	case name == "BulkOrder":
		c.seaportOrder(c.arg("tree"))
	case name == "Order" && firstOf(c.args, "sellToken", "makerAsset").Valid():
		sold := amountOf(firstOf(c.args, "sellAmount", "makingAmount")).Plus(amountOf(c.arg("feeAmount")))
		receipt := job.Receipt{Token: c.traded(firstOf(c.args, "buyToken", "takerAsset")), Least: amountOf(firstOf(c.args, "buyAmount", "takingAmount")), To: maker}
		if receiver := c.arg("receiver").Address(); receiver != (common.Address{}) {
			receipt.To = receiver
		}
		c.credit(maker, receipt.To)
		c.place(maker, []job.Outlay{{Token: c.traded(firstOf(c.args, "sellToken", "makerAsset")), Most: &sold}}, []job.Receipt{receipt}, c.orderSpender())
	}
}

// CoW's settlement has the same address on every chain, and so has the relayer that holds its allowances.
var (
	cowSettlement = common.HexToAddress("0x9008D19f58AAbD9eD0D60971565AA8510560ab41")
	cowRelayer    = common.HexToAddress("0xC92E8bdf79f0507f65a392b0ab4667716BFE0110")
)

// orderSpender returns whose allowance fills an order of CoW or 1inch, or the zero address if that is not known.
func (c *call) orderSpender() common.Address {
	switch {
	case c.arg("makerAsset").Valid():
		const usesPermit2 = 248 // a bit of its traits
		if c.arg("makerTraits").Big().Bit(usesPermit2) == 1 {
			return chain.Permit2
		}
		return c.to
	case c.arg("sellTokenBalance").Text() != "erc20": // it is paid from a balance at Balancer's vault
		return common.Address{}
	case c.to == cowSettlement:
		return cowRelayer
	default:
		return c.ask(c.to, "vaultRelayer()").Address()
	}
}

// seaportSpender returns Seaport itself, or the conduit that an order names by its key.
func (c *call) seaportSpender(order abi.Value) common.Address {
	key := order.Field("conduitKey")
	if !key.Bool() {
		return c.to
	}
	controller := c.ask(c.to, "information()").Word(2).Address()
	if controller == (common.Address{}) {
		return common.Address{}
	}
	return c.ask(controller, "getConduit(bytes32)", chain.HashWord(common.BytesToHash(key.Bytes()))).Address()
}

func (c *call) traded(token abi.Value) verdict.Token {
	if token.Address() == coinStandIn {
		return c.network.NativeToken()
	}
	return c.token(token.Address()).Token
}

// seaportOrder reads an order, or each leaf of a tree of them.
func (c *call) seaportOrder(order abi.Value) {
	if order.Kind() == abi.Array {
		for _, leaf := range order.Items() {
			c.seaportOrder(leaf)
		}
		return
	}
	item := func(v abi.Value) (token verdict.Token, start, end verdict.Amount) {
		const firstNFTType = 2
		if token = c.traded(v.Field("token")); v.Field("itemType").Big().Uint64() >= firstNFTType {
			token = token.Item(amountOf(v.Field("identifierOrCriteria")))
		}
		return token, amountOf(v.Field("startAmount")), amountOf(v.Field("endAmount"))
	}
	var (
		gives []job.Outlay
		gets  []job.Receipt
	)
	for _, offered := range order.Field("offer").Items() {
		token, start, end := item(offered)
		gives = append(gives, job.Outlay{Token: token, Most: new(start.Max(end))})
	}
	for _, asked := range order.Field("consideration").Items() {
		token, start, end := item(asked)
		gets = append(gets, job.Receipt{Token: token, Least: start.Min(end), To: asked.Field("recipient").Address()})
	}
	c.place(order.Field("offerer").Address(), gives, gets, c.seaportSpender(order))
}

// witnessOrder reads a UniswapX order, which is the witness of a Permit2 transfer.
func (c *call) witnessOrder(swapper common.Address) {
	outputs := firstOf(c.args.Index(4), "outputs", "baseOutputs")
	if !outputs.Valid() {
		return
	}
	var (
		gives []job.Outlay
		gets  []job.Receipt
	)
	for _, permitted := range listOf(c.arg("permitted")) {
		gives = append(gives, job.Outlay{Token: c.traded(permitted.Field("token")), Most: new(amountOf(permitted.Field("amount")))})
	}
	for _, output := range outputs.Items() {
		least := amountOf(firstOf(output, "minAmount", "endAmount", "amount"))
		gets = append(gets, job.Receipt{Token: c.traded(output.Field("token")), Least: least, To: output.Field("recipient").Address()})
	}
	c.place(swapper, gives, gets, chain.Permit2)
}

// place passes over an order that offers nothing, such as those with which Seaport pads a tree.
func (c *call) place(maker common.Address, gives []job.Outlay, gets []job.Receipt, spender common.Address) {
	if len(gives) == 0 || !c.enter() {
		return
	}
	defer c.leave()
	c.act(maker)
	c.requireKinds(gives)
	c.Exchanges = append(c.Exchanges, job.Exchange{Payer: maker, Via: c.to, Sort: job.Order, Gives: gives, Gets: gets, Spender: spender})
	c.Payment = new(job.Payment)

	var given, got, paid []string
	for _, outlay := range gives {
		given = append(given, outlay.Quantity(*outlay.Most))
	}
	for _, receipt := range gets {
		if receipt.To == maker {
			got = append(got, "at least "+receipt.Quantity(receipt.Least))
		} else {
			paid = append(paid, ", with "+receipt.Quantity(receipt.Least)+" going to "+c.name(receipt.To))
		}
	}
	c.Intent = "Sign an order"
	if c.say("Offer %s for %s%s", strings.Join(given, " and "), cmp.Or(strings.Join(got, " and "), "nothing"), strings.Join(paid, "")); len(c.Exchanges) > 1 {
		c.say("Place %d orders, the last of them: %s", len(c.Exchanges), c.sentence)
	}
}

// requireKinds holds what an order offers to the kind of token that its contract is. ERC-20 and ERC-721
// share transferFrom, so a market would otherwise take an id as an amount, or an amount as an id.
func (c *call) requireKinds(gives []job.Outlay) {
	for _, outlay := range gives {
		if outlay.Asset == verdict.Native {
			continue
		}
		standard := c.identify(outlay.Asset.Address()).Standard
		isCollection := standard == verdict.ERC721 || standard == verdict.ERC1155
		if isCollection != (outlay.TokenID != nil) {
			c.UnreadOffers = append(c.UnreadOffers, "an order that offers a token as another kind than it is")
		}
	}
}

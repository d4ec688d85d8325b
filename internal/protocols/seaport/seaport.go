// Package seaport reads the orders of OpenSea's Seaport, and the calls that fill or cancel them.
package seaport

import (
	"regexp"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

const (
	componentsType = "OrderComponents(address offerer,address zone,OfferItem[] offer,ConsiderationItem[] consideration,uint8 orderType," +
		"uint256 startTime,uint256 endTime,bytes32 zoneHash,uint256 salt,bytes32 conduitKey,uint256 counter)"
	itemMembers = "uint8 itemType,address token,uint256 identifierOrCriteria,uint256 startAmount,uint256 endAmount"
	itemTypes   = "ConsiderationItem(" + itemMembers + ",address recipient)OfferItem(" + itemMembers + ")"
)

var bulkType = regexp.MustCompile(`^BulkOrder\(OrderComponents(\[2\])+ tree\)` + regexp.QuoteMeta(itemTypes+componentsType) + `$`)

// Protocol is Seaport.
var Protocol = protocol.Protocol{
	Contracts: contracts,
	Messages: []protocol.Message{
		{
			Fits:    protocol.HasShape("OrderComponents"),
			IsKnown: protocol.HasType(componentsType + itemTypes),
			Read:    func(s *protocol.Signed) { readOrders(s, s.Args) },
			FindEnd: findOrderEnd,
		},
		{
			Fits:    protocol.HasShape("BulkOrder"),
			IsKnown: func(s *protocol.Signed) bool { return bulkType.MatchString(s.Typed.EncodedType) },
			Read:    func(s *protocol.Signed) { readOrders(s, s.Arg("tree")) },
			FindEnd: func(s *protocol.Signed, validity *job.Validity) { validity.Deadline = new(lastEndTime(s.Arg("tree"))) },
		},
	},
	Hints: hints,
}

// readOrders reads an order, or each leaf of a tree of them.
func readOrders(s *protocol.Signed, fields abi.Value) {
	if fields.Kind() == abi.Array {
		for _, branch := range fields.Items() {
			readOrders(s, branch)
		}
		return
	}
	order := protocol.Order{Maker: fields.Field("offerer").Address()}
	for _, offered := range fields.Field("offer").Items() {
		token, start, end := readItem(s.Call, offered)
		order.Gives = append(order.Gives, job.Outlay{Token: token, Most: new(start.Max(end))})
	}
	for _, asked := range fields.Field("consideration").Items() {
		token, start, end := readItem(s.Call, asked)
		order.Gets = append(order.Gets, job.Receipt{Token: token, Least: start.Min(end), To: asked.Field("recipient").Address()})
	}
	order.Spender = spenderOf(s, fields)
	s.Place(order)
}

// readItem returns an item's token, and its amount at the order's start and at its end.
func readItem(c *protocol.Call, item abi.Value) (token verdict.Token, start, end verdict.Amount) {
	token = c.TradedToken(item.Field("token"))
	if item.Field("itemType").Big().Uint64() >= firstNFTItem {
		token = token.Item(protocol.AmountOf(item.Field("identifierOrCriteria")))
	}
	return token, protocol.AmountOf(item.Field("startAmount")), protocol.AmountOf(item.Field("endAmount"))
}

// spenderOf returns Seaport itself, or the conduit that an order names by its key.
func spenderOf(s *protocol.Signed, order abi.Value) common.Address {
	key := order.Field("conduitKey")
	if !key.Bool() {
		return s.To
	}
	controller := s.Ask(s.To, "information()").Word(2).Address()
	if controller == (common.Address{}) {
		return common.Address{}
	}
	return s.Ask(controller, "getConduit(bytes32)", chain.HashWord(common.BytesToHash(key.Bytes()))).Address()
}

// findOrderEnd asks for an order's status, and for the counter by which its maker cancels all orders at once.
func findOrderEnd(s *protocol.Signed, validity *job.Validity) {
	const cancelledWord, filledWord = 1, 2
	status := chain.Calldata("getOrderStatus(bytes32)", chain.HashWord(s.Typed.StructHash()))
	filled := chain.UseCheck{To: s.To, Data: status, Word: filledWord}
	if allowsParts := s.Arg("orderType").Big().Bit(0) == 1; !allowsParts {
		filled.End = new(protocol.One)
	}
	counter := chain.CounterCheck(s.To, chain.Calldata("getCounter(address)", chain.AddressWord(s.Owner)), s.Arg("counter").Big())
	counter.Cancels = true
	cancelled := chain.UseCheck{To: s.To, Data: status, Word: cancelledWord, End: new(protocol.One), Cancels: true}
	validity.Checks = []chain.UseCheck{filled, counter, cancelled}
}

func lastEndTime(tree abi.Value) verdict.Amount {
	if tree.Kind() != abi.Array {
		return protocol.AmountOf(tree.Field("endTime"))
	}
	var last verdict.Amount
	for _, branch := range tree.Items() {
		last = last.Max(lastEndTime(branch))
	}
	return last
}

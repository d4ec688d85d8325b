package seaport

import (
	"slices"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
)

// These are the types of the arguments with which Seaport's functions take orders.
const (
	orderTerms = "(address offerer,address,(uint8,address,uint256,uint256,uint256)[],(uint8,address,uint256,uint256,uint256,address)[]," +
		"uint8,uint256,uint256,bytes32,uint256,bytes32,uint256) parameters"
	plainOrder    = "(" + orderTerms + ",bytes)"
	advancedOrder = "(" + orderTerms + ",uint120,uint120,bytes,bytes)"
	resolvers     = "(uint256,uint8,uint256,uint256,bytes32[])[]"
	itemGroups    = "(uint256,uint256)[][],(uint256,uint256)[][]"
	matches       = "((uint256,uint256)[],(uint256,uint256)[])[]"
)

// hints go by the selector, so they also hold at another version of Seaport that the operator trusts.
var hints = []protocol.Hint{
	{Functions: []string{"validate(" + plainOrder + "[])"}, Read: protocol.SignsOrder},
	{
		Functions: []string{
			"fulfillOrder(" + plainOrder + " orders,bytes32)",
			"fulfillAdvancedOrder(" + advancedOrder + " orders," + resolvers + ",bytes32,address)",
			"fulfillAvailableOrders(" + plainOrder + "[] orders," + itemGroups + ",bytes32,uint256)",
			"fulfillAvailableAdvancedOrders(" + advancedOrder + "[] orders," + resolvers + "," + itemGroups + ",bytes32,address,uint256)",
			"matchOrders(" + plainOrder + "[] orders," + matches + ")",
			"matchAdvancedOrders(" + advancedOrder + "[] orders," + resolvers + "," + matches + ",address)",
		},
		Read: signsOwnOrders,
	},
}

// signsOwnOrders reads a call that fills orders. Seaport asks for no signature on one whose offerer is the caller.
// Once any part of such an order is filled, anyone can fill the rest.
func signsOwnOrders(h protocol.Hinted) {
	isOwn := func(order abi.Value) bool { return order.Field("parameters").Field("offerer").Address() == h.From }
	if slices.ContainsFunc(protocol.ListOf(h.Args.Field("orders")), isOwn) {
		protocol.SignsOrder(h)
	}
}

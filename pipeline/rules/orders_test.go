package rules

import "github.com/ethereum/go-ethereum/common"

func init() {
	addTable(giveawayOrders, []row{
		{name: "an order at a fair price", job: "order"},
		{name: "an order for one wei", job: "order-for-dust", want: reject(orderGivesAway)},
		{name: "an order that pays a stranger", job: "order-pays-stranger", want: reject(orderGivesAway)},
		{name: "an order that pays a trusted address", job: "order-pays-stranger", change: trust(theOrdersReceiver)},
		{name: "a listing with a fee and a royalty", job: "listing-with-royalty"},
		{name: "a listing for nothing", job: "listing-for-nothing", want: reject(orderGivesAway)},
	})
}

func theOrdersReceiver(in *Input) common.Address { return in.Meaning.Exchanges[0].Gets[0].To }

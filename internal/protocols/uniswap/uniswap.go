// Package uniswap reads Uniswap's routers, and the position managers of V3 and V4.
//
// A router's call is a series of steps. A route follows the assets through them, to find the most that the payer
// gives and the least that each recipient gets. The position managers are known only by their selectors.
package uniswap

import (
	"embed"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
)

// The roles. A version of the Universal Router is named for the first that has its encoding.
const (
	V2Router          chain.Role = "uniswap-v2-router"
	V3Router          chain.Role = "uniswap-v3-router"
	V3Router02        chain.Role = "uniswap-v3-router-02"
	UniversalRouter12 chain.Role = "universal-router-1.2"
	UniversalRouter20 chain.Role = "universal-router-2.0"
	UniversalRouter21 chain.Role = "universal-router-2.1.1"
)

const router = chain.BehaveAsWritten | chain.HoldAllowances | chain.RouteSwaps | chain.PayAnyone

//go:embed *.json
var files embed.FS

var universalRouter = []protocol.Interface{{Descriptor: protocol.MustLoad(files, "universal-router"), Read: readUniversalRouter}}

// Protocol is Uniswap.
var Protocol = protocol.Protocol{
	Contracts: []protocol.Contract{
		{
			Role: V2Router, Name: "Uniswap V2 Router", Can: router, Addresses: v2Routers,
			Interfaces: []protocol.Interface{{Descriptor: protocol.MustLoad(files, "uniswap-v2-router"), Read: readV2Router}},
		},
		{
			Role: V3Router, Name: "Uniswap V3 Router", Can: router, Addresses: v3Routers,
			Interfaces: []protocol.Interface{{Descriptor: protocol.MustLoad(files, "uniswap-v3-router"), Read: readV3Router}},
		},
		{
			// It passes any call on to the position manager.
			Role: V3Router02, Name: "Uniswap V3 Router 2", Can: router | chain.LendItemRights, Addresses: v3Routers02,
			Interfaces: []protocol.Interface{{Descriptor: protocol.MustLoad(files, "uniswap-v3-router-02"), Read: readV3Router}},
		},
		{Role: UniversalRouter12, Name: "Uniswap Universal Router", Can: router, Addresses: universal12, Interfaces: universalRouter},
		{Role: UniversalRouter20, Name: "Uniswap Universal Router", Can: router, Addresses: universal20, Interfaces: universalRouter},
		{Role: UniversalRouter21, Name: "Uniswap Universal Router", Can: router, Addresses: universal21, Interfaces: universalRouter},
	},
	Hints: []protocol.Hint{
		{
			Functions: []string{"sweepToken(address,uint256,address credited)", "unwrapWETH9(uint256,address credited)"},
			Read:      protocol.Credits,
		},
		{
			Functions: []string{
				"collect((uint256,address credited,uint128 owed,uint128))",
				"mint((address,address,uint24,int24,int24,uint256,uint256,uint256,uint256,address credited,uint256))",
			},
			Read: creditsInParams,
		},
	},
	Inspect: func(c *protocol.Call) {
		inspectPosition(c)
		followLeftovers(c)
	},
}

func creditsInParams(h protocol.Hinted) {
	h.Args = h.Args.Index(0)
	protocol.Credits(h)
}

// Package uniswap reads Uniswap's routers, and the position managers of V3 and V4.
//
// A router's call is a series of steps. A route follows the assets through them, to find the most that the payer
// gives and the least that each recipient gets. A position manager's call stays open, since what a
// position takes and gives depends on the price. Its maxima and recipients are read by selector, so also at a copy of it.
package uniswap

import (
	"embed"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/protocols/multicall"
	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
)

// The roles. A version of the Universal Router is named for the first that has its encoding.
const (
	V2Router          chain.Role = "uniswap-v2-router"
	V3Router          chain.Role = "uniswap-v3-router"
	V3Router02        chain.Role = "uniswap-v3-router-02"
	UniversalRouter10 chain.Role = "universal-router-1.0"
	UniversalRouter12 chain.Role = "universal-router-1.2"
	UniversalRouter20 chain.Role = "universal-router-2.0"
	UniversalRouter21 chain.Role = "universal-router-2.1.1"
	SwapProxy         chain.Role = "uniswap-swap-proxy"
	V3Positions       chain.Role = "uniswap-v3-positions"
	V4Positions       chain.Role = "uniswap-v4-positions"
)

// Router is what holds of each of Uniswap's routers.
const Router = chain.BehaveAsWritten | chain.HoldAllowances | chain.RouteSwaps | chain.PayAnyone

// universal is what holds of a Universal Router, which draws on Permit2 for its caller alone.
const universal = Router | chain.HoldPermit2Allowances

const manager = chain.BehaveAsWritten | chain.HoldAllowances | chain.KeepPositions | chain.PayAnyone

//go:embed *.json
var files embed.FS

var (
	universalRouter = []protocol.Interface{{Descriptor: protocol.MustLoad(files, "universal-router"), Read: readUniversalRouter}}
	v3Router        = protocol.MustLoad(files, "uniswap-v3-router")
	// payments has the functions with which V3's router and position manager pay out and take permits.
	payments = protocol.MustLoad(files, "uniswap-v3-payments")
)

// Protocol is Uniswap.
var Protocol = protocol.Protocol{
	Contracts: []protocol.Contract{
		{
			Role: V2Router, Name: "Uniswap V2 Router", Can: Router, Addresses: v2Routers,
			Interfaces: []protocol.Interface{{Descriptor: protocol.MustLoad(files, "uniswap-v2-router"), Read: readV2Router}},
		},
		{
			Role: V3Router, Name: "Uniswap V3 Router", Can: Router, Addresses: v3Routers,
			Interfaces: []protocol.Interface{{Descriptor: v3Router, Read: readV3Router}, {Descriptor: payments, Read: readV3Router}},
		},
		{
			// It passes any call on to the position manager.
			Role: V3Router02, Name: "Uniswap V3 Router 2", Can: Router | chain.LendItemRights, Addresses: v3Routers02,
			Interfaces: []protocol.Interface{{Descriptor: protocol.MustLoad(files, "uniswap-v3-router-02"), Read: readV3Router}},
		},
		{Role: UniversalRouter10, Name: "Uniswap Universal Router", Can: universal, Addresses: universal10, Interfaces: universalRouter},
		{Role: UniversalRouter12, Name: "Uniswap Universal Router", Can: universal, Addresses: universal12, Interfaces: universalRouter},
		{Role: UniversalRouter20, Name: "Uniswap Universal Router", Can: universal, Addresses: universal20, Interfaces: universalRouter},
		{Role: UniversalRouter21, Name: "Uniswap Universal Router", Can: universal, Addresses: universal21, Interfaces: universalRouter},
		{
			Role: SwapProxy, Name: "Uniswap Swap Proxy", Can: chain.BehaveAsWritten | chain.HoldAllowances, Addresses: swapProxies,
			Interfaces: []protocol.Interface{{Descriptor: protocol.MustLoad(files, "swap-proxy"), Read: readSwapProxy}},
		},
		{
			Role: V3Positions, Name: "Uniswap V3 Positions", Can: manager, Addresses: v3Managers,
			Interfaces: []protocol.Interface{
				{Descriptor: protocol.MustLoad(files, "uniswap-v3-positions"), Read: readV3Manager},
				{Descriptor: payments, Read: readV3Manager},
				multicall.Own,
			},
		},
		{
			Role: V4Positions, Name: "Uniswap V4 Positions", Can: manager | chain.HoldPermit2Allowances, Addresses: v4Managers,
			Interfaces: []protocol.Interface{
				{Descriptor: protocol.MustLoad(files, "uniswap-v4-positions"), Read: readV4Manager},
				multicall.Own,
			},
		},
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
		followCoin(c)
	},
}

func creditsInParams(h protocol.Hinted) {
	h.Args = h.Args.Index(0)
	protocol.Credits(h)
}

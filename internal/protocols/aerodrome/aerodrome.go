// Package aerodrome reads the routers of Aerodrome, on Base, and of Velodrome, on Optimism, which have the same code.
// The classic router works as Uniswap's V2 router does, and Slipstream's as its V3 router does.
package aerodrome

import (
	"embed"

	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
	"github.com/clearwatch/clearwatch/internal/protocols/uniswap"
	"github.com/clearwatch/clearwatch/verdict"
)

//go:embed *.json
var files embed.FS

var (
	classic    = []protocol.Interface{{Descriptor: protocol.MustLoad(files, "aerodrome-router"), Read: readRouter}}
	slipstream = uniswap.RefundingV3Router(protocol.MustLoad(files, "slipstream-router"))
)

// Protocol is Aerodrome and Velodrome.
var Protocol = protocol.Protocol{
	Contracts: []protocol.Contract{
		{
			Role: "aerodrome-router", Name: "Aerodrome Router", Can: uniswap.Router, Interfaces: classic,
			Addresses: protocol.Addresses{protocol.Base: {"0xcF77a3Ba9A5CA399B7c97c74d54e5b1Beb874E43"}},
		},
		{
			Role: "velodrome-router", Name: "Velodrome Router", Can: uniswap.Router, Interfaces: classic,
			Addresses: protocol.Addresses{protocol.Optimism: {"0xa062aE8A9c5e11aaA026fc2670B0D65cCc8B2858"}},
		},
		{
			Role: "aerodrome-slipstream-router", Name: "Aerodrome Slipstream Router", Can: uniswap.Router, Interfaces: slipstream,
			Addresses: protocol.Addresses{protocol.Base: {"0xBE6D8f0d05cC4be24d5167a3eF062215bE6D18a5"}},
		},
		{
			Role: "velodrome-slipstream-router", Name: "Velodrome Slipstream Router", Can: uniswap.Router, Interfaces: slipstream,
			Addresses: protocol.Addresses{protocol.Optimism: {"0xbA3aEe516399388C779463183d00bB579f5041Ca"}},
		},
	},
}

// readRouter goes by the ends of the routes: the router takes the first token of the first, and pays the second of the last.
func readRouter(c *protocol.Call, function string) {
	var path []verdict.Asset
	for i, hop := range c.Arg("routes").Items() {
		// A route need not start with the token that the one before it ends with, and the router then runs both.
		from := protocol.AssetOf(hop.Field("from"))
		if i == 0 || from != path[len(path)-1] {
			path = append(path, from)
		}
		path = append(path, protocol.AssetOf(hop.Field("to")))
	}
	uniswap.ReadV2Router(c, function, path)
}

// Package protocols lists the protocols that are built in. Each has a folder beneath this one,
// with its addresses, its descriptors and the meaning of its calls.
package protocols

import (
	"github.com/clearwatch/clearwatch/internal/protocols/aave"
	"github.com/clearwatch/clearwatch/internal/protocols/accounts"
	"github.com/clearwatch/clearwatch/internal/protocols/across"
	"github.com/clearwatch/clearwatch/internal/protocols/aerodrome"
	"github.com/clearwatch/clearwatch/internal/protocols/bridges"
	"github.com/clearwatch/clearwatch/internal/protocols/cctp"
	"github.com/clearwatch/clearwatch/internal/protocols/compound"
	"github.com/clearwatch/clearwatch/internal/protocols/cow"
	"github.com/clearwatch/clearwatch/internal/protocols/disperse"
	"github.com/clearwatch/clearwatch/internal/protocols/governor"
	"github.com/clearwatch/clearwatch/internal/protocols/kyber"
	"github.com/clearwatch/clearwatch/internal/protocols/lido"
	"github.com/clearwatch/clearwatch/internal/protocols/lifi"
	"github.com/clearwatch/clearwatch/internal/protocols/morpho"
	"github.com/clearwatch/clearwatch/internal/protocols/multicall"
	"github.com/clearwatch/clearwatch/internal/protocols/oneinch"
	"github.com/clearwatch/clearwatch/internal/protocols/ownership"
	"github.com/clearwatch/clearwatch/internal/protocols/permit2"
	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
	"github.com/clearwatch/clearwatch/internal/protocols/safes"
	"github.com/clearwatch/clearwatch/internal/protocols/seaport"
	"github.com/clearwatch/clearwatch/internal/protocols/tokens"
	"github.com/clearwatch/clearwatch/internal/protocols/uniswap"
	"github.com/clearwatch/clearwatch/internal/protocols/x402"
	"github.com/clearwatch/clearwatch/internal/protocols/zeroex"
)

// all is the one list of protocols. The first message that fits is used, so Permit2 must come early:
// a spender names the witness of a transfer, and could make it look like a member of any other type.
// Only x402 comes before it, and takes two exact types of Permit2's.
//
// Every wallet may use the first group. Add any other protocol as optional, under the name of its folder.
var all = []protocol.Protocol{
	x402.Protocol,
	permit2.Protocol,
	tokens.Protocol,
	multicall.Protocol,
	accounts.Protocol,
	safes.Protocol,
	ownership.Protocol,

	optional("aave", aave.Protocol),
	optional("across", across.Protocol),
	optional("aerodrome", aerodrome.Protocol),
	optional("bridges", bridges.Protocol),
	optional("cctp", cctp.Protocol),
	optional("compound", compound.Protocol),
	optional("cow", cow.Protocol),
	optional("disperse", disperse.Protocol),
	optional("governor", governor.Protocol),
	optional("kyber", kyber.Protocol),
	optional("lido", lido.Protocol),
	optional("lifi", lifi.Protocol),
	optional("morpho", morpho.Protocol),
	optional("oneinch", oneinch.Protocol),
	optional("seaport", seaport.Protocol),
	optional("uniswap", uniswap.Protocol),
	optional("zeroex", zeroex.Protocol),
}

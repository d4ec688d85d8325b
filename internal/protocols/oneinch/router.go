package oneinch

import (
	"cmp"
	"embed"
	"math/big"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
	"github.com/clearwatch/clearwatch/pipeline/job"
)

//go:embed *.json
var files embed.FS

var router = protocol.Contract{
	Role: "1inch-router-v6", Name: "1inch Router", Can: protocol.Aggregator | chain.PayMinimums | chain.HoldPermit2Allowances,
	Addresses:  protocol.OnMainnets("0x111111125421cA6dc452d289314280a0f8842A65"),
	Interfaces: []protocol.Interface{{Descriptor: protocol.MustLoad(files, "oneinch-router"), Read: readRouter}},
}

// partialFillBit is the flag of a swap that scales its minimum down to what is spent.
const partialFillBit = 0

// These are places among the bits of the word that names a pool.
const (
	sellsToken0Bit = 247
	poolKindStart  = 253
	uniswapV3Kind  = 1
)

func readRouter(c *protocol.Call, function string) {
	switch function {
	case "swap":
		readSwap(c, c.Arg("terms"))
	case "cancelOrder":
		c.Say("Cancel the order %s at %s", c.Arg("orderHash"), c.ContractName())
	default:
		readPoolSwap(c)
	}
}

// readSwap states the minimum, since the router itself pays the receiver and fails if that is less.
func readSwap(c *protocol.Call, terms abi.Value) {
	gives := c.Pays(c.TradedToken(terms.Field("srcToken")), protocol.AmountOf(terms.Field("amount")))
	receiver := cmp.Or(terms.Field("dstReceiver").Address(), c.From)
	if terms.Field("flags").Big().Bit(partialFillBit) == 1 {
		c.SwapByRoute(gives, receiver)
		return
	}
	least := protocol.AmountOf(terms.Field("minReturnAmount"))
	c.SwapAtLeast(gives, job.Receipt{Token: c.TradedToken(terms.Field("dstToken")), Least: least, To: receiver})
}

// readPoolSwap states no minimum: the router takes the last pool's word for what it paid, and the caller chooses that pool.
func readPoolSwap(c *protocol.Call) {
	receiver := c.From
	if c.Arg("to").Valid() {
		receiver = c.Arg("to").Address()
	}
	sold := c.Network.NativeToken()
	if c.Arg("token").Valid() {
		sold = c.Token(soldToken(c))
	}
	c.SwapByRoute(c.Pays(sold, c.Amount("amount")), receiver)
	c.Show("Minimum, by the pool's word", c.Amount("minReturn").String()+" base units")
}

// soldToken returns what the first pool takes. A pool of Uniswap V3 is paid in its own token, whichever one the call names.
func soldToken(c *protocol.Call) common.Address {
	pool := c.Arg("pool")
	kind := new(big.Int).Rsh(pool.Big(), poolKindStart).Uint64()
	if kind != uniswapV3Kind {
		return c.Arg("token").Address()
	}
	getter := "token1()"
	if pool.Big().Bit(sellsToken0Bit) == 1 {
		getter = "token0()"
	}
	token := c.Ask(pool.Address(), getter).Address()
	if token == (common.Address{}) {
		c.Unbounded("a swap at a pool that does not say which token it takes")
		return c.Arg("token").Address()
	}
	return token
}

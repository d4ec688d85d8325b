// Package zeroex reads the swaps of 0x, which go through its AllowanceHolder to a Settler.
//
// Only the AllowanceHolder may hold allowances. A Settler makes any call for anyone, and is replaced from time to time.
package zeroex

import (
	"cmp"
	"embed"
	"math/big"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
)

//go:embed *.json
var files embed.FS

// Protocol is 0x.
var Protocol = protocol.Protocol{
	Contracts: []protocol.Contract{{
		Role: "0x-allowance-holder", Name: "0x AllowanceHolder", Can: protocol.Aggregator,
		Addresses:  protocol.OnMainnets("0x0000000000001fF3684f28c67538d4D072C22734"),
		Interfaces: []protocol.Interface{{Descriptor: protocol.MustLoad(files, "allowance-holder"), Read: readExec}},
	}},
}

var (
	settlerRegistry = common.HexToAddress("0x00000000000004533Fe15556B1E086BB1A72cEae")
	// swapFeature is the number under which the registry has the Settler for swaps that their taker sends.
	swapFeature = chain.HashWord(common.BigToHash(big.NewInt(2)))

	execute = abi.MustFunction("execute((address recipient,address buyToken,uint256 minAmountOut) payout,bytes[] actions,bytes32 tag)")
)

// readExec states no minimum, since the AllowanceHolder only bounds what its operator takes during the call.
func readExec(c *protocol.Call, _ string) {
	settlement, _ := execute.Decode(c.Arg("data").Bytes())
	// With no recipient, the route's own steps pay out, and only the run shows to whom.
	receiver := cmp.Or(settlement.Field("payout").Field("recipient").Address(), c.From)
	gives := c.Pays(c.TradedToken(c.Arg("token")), c.Amount("amount"))
	c.SwapByRoute(gives, receiver)

	target := c.Arg("target").Address()
	if !settlement.Valid() || c.Arg("operator").Address() != target || !isSettler(c, target) {
		c.Say("Give %s to a call of %s via %s", gives, c.Name(target), c.ContractName())
		c.MarkUnread("the call that it passes on is no swap at a current Settler of 0x")
	}
}

// isSettler also takes the Settler before the newest, which 0x's API names for a while. With no chain to ask, it takes any.
func isSettler(c *protocol.Call, target common.Address) bool {
	if c.State == nil {
		return true
	}
	newest := chain.NewQuery(settlerRegistry, "ownerOf(uint256)", swapFeature)
	previous := chain.NewQuery(settlerRegistry, "prev(uint128)", swapFeature)
	answers := c.Fetch(chain.Reads{Queries: []chain.Query{newest, previous}}).Answers
	return target != common.Address{} && (target == answers[newest].Address() || target == answers[previous].Address())
}

package uniswap

import (
	"cmp"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
	"github.com/clearwatch/clearwatch/internal/protocols/tokens"
	"github.com/clearwatch/clearwatch/verdict"
)

// readV3Manager puts a call of V3's position manager into words. Its maxima are read in offers.go, and its payouts in leftovers.go.
func readV3Manager(c *protocol.Call, function string) {
	c.Reading.Stated = false
	params := c.Arg("params")
	switch function {
	case "mint", "increaseLiquidity":
		readV3Addition(c)
	case "decreaseLiquidity":
		least := v3PositionOf(c, params).inWords(c, protocol.AmountOf(params.Field("least0")), protocol.AmountOf(params.Field("least1")))
		c.Show("At least", least)
		c.Say("Remove at least %s from the Uniswap V3 position %s", least, params.Field("position"))
	case "collect":
		drawFromPosition(c, params.Field("position"))
		// Zero stands for the manager itself.
		to := c.Name(cmp.Or(params.Field("recipient").Address(), c.To))
		c.Show("Recipient", to)
		c.Say("Collect what the Uniswap V3 position %s is owed, to %s", params.Field("position"), to)
	case "sweepToken":
		showSweep(c, c.Token(c.Arg("token").Address()), c.Arg("recipient").Address())
	case "unwrapWETH9":
		showSweep(c, c.Network.NativeToken(), c.Arg("recipient").Address())
	case "refundETH":
		c.Say("Take back the unused %s", c.Network.Coin)
	case "selfPermit", "selfPermitIfNecessary":
		tokens.ReadPermit(c, c.From, c.To, c.Arg("token").Address())
	case "selfPermitAllowed", "selfPermitAllowedIfNecessary":
		c.Grant(verdict.Allowance, c.From, c.To, c.Token(c.Arg("token").Address()), protocol.Highest).Signed = true
	}
}

func readV3Addition(c *protocol.Call) {
	params := c.Arg("params")
	added := addition{
		position: v3PositionOf(c, params), id: params.Field("position"), owner: params.Field("recipient").Address(),
		most0: protocol.AmountOf(params.Field("most0")), most1: protocol.AmountOf(params.Field("most1")),
	}
	if added.id.Valid() {
		added.owner = ownerOf(c, added.id)
	}
	readAddition(c, "V3", added)
	least0 := protocol.AmountOf(params.Field("least0"))
	least1 := protocol.AmountOf(params.Field("least1"))
	c.Show("At least", added.inWords(c, least0, least1))
	added.deposit(c, added.v3Prices(least0, least1))
}

func showSweep(c *protocol.Call, token verdict.Token, to common.Address) {
	c.Show("Recipient", c.Name(to))
	c.Say("Send the manager's %s to %s", token.Name(), c.Name(to))
}

package uniswap

import (
	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
)

// readV4Manager puts a call of V4's position manager into words. Its maxima and payouts are read in offers.go.
func readV4Manager(c *protocol.Call, function string) {
	c.Reading.Stated = false
	switch function {
	case "permit", "permitBatch":
		readPermit2(c, c.Arg("owner").Address())
	case "initializePool":
		pool := c.Arg("pool")
		token0 := c.Token(pool.Field("currency0").Address())
		token1 := c.Token(pool.Field("currency1").Address())
		c.Say("Create a Uniswap V4 pool of %s and %s, if there is none", token0.Name(), token1.Name())
	case "modifyLiquidities":
		if c.SetArgs(v4Program.Decode(c.Arg("program").Bytes())) {
			newRoute(c, V4Positions).readProgram(c, positionCommands((*route).readManagerAction), wholeByte)
		}
	}
}

func (r *route) readManagerAction(c *protocol.Call) {
	c.Reading.Stated = false
	r.showArgs(c)
	r.followActionsCoin(c)
	// Adding to a position also pays out its fees.
	if c.Arg("position").Valid() {
		drawFromPosition(c, c.Arg("position"))
	}
	switch c.Shown.Function {
	case "MINT_POSITION", "MINT_POSITION_FROM_DELTAS", "INCREASE_LIQUIDITY", "INCREASE_LIQUIDITY_FROM_DELTAS":
		r.readV4Addition(c)
	case "DECREASE_LIQUIDITY":
		least := v4PositionOf(c, c.Args).inWords(c, c.Amount("bound0"), c.Amount("bound1"))
		c.Say("Remove at least %s from the Uniswap V4 position %s", least, c.Arg("position"))
	case "BURN_POSITION":
		least := v4PositionOf(c, c.Args).inWords(c, c.Amount("least0"), c.Amount("least1"))
		c.Say("Close the Uniswap V4 position %s for at least %s", c.Arg("position"), least)
	case "TAKE", "TAKE_PAIR":
		c.Say("Pay out to %s", c.Name(r.recipientOf(c)))
	case "SWEEP":
		showSweep(c, c.Token(c.Arg("currency").Address()), r.recipientOf(c))
	}
}

// followActionsCoin notes what an action does to the manager's coin. While actions run, no other code can call the manager.
func (r *route) followActionsCoin(c *protocol.Call) {
	coin := protocol.Shared[sentCoin](c)
	paysOthers := c.Arg("recipient").Valid() && r.recipientOf(c) != c.From
	coin.isExposed = coin.isExposed || paysOthers || c.Shown.Function == "WRAP"
	if c.Shown.Function == "SWEEP" && c.Arg("currency").Address() == (common.Address{}) {
		coin.isReturned = true
	}
	// The coin that is unwrapped could pay for a position, though it was never sent.
	if c.Shown.Function == "UNWRAP" {
		coin.isExposed = true
	}
}

func (r *route) readV4Addition(c *protocol.Call) {
	added := addition{
		position: v4PositionOf(c, c.Args), id: c.Arg("position"), owner: r.recipientOf(c),
		most0: protocol.AmountOf(protocol.FirstOf(c.Args, "most0", "bound0")),
		most1: protocol.AmountOf(protocol.FirstOf(c.Args, "most1", "bound1")),
	}
	if added.id.Valid() {
		added.owner = ownerOf(c, added.id)
	}
	readAddition(c, "V4", added)
	added.deposit(c, added.v4Prices(c.Amount("liquidity")))
	if added.hooks != (common.Address{}) {
		c.Sentence += ", in a pool with the hooks " + c.Name(added.hooks)
	}
}

package decode

import (
	"slices"

	"github.com/clearwatch/clearwatch/internal/abi"
)

// routedPositionFunctions are all that the Universal Router lets through to the position managers.
var routedPositionFunctions = []*abi.Function{permitPosition, decreasePosition, collectPosition, burnPosition, modifyLiquidities}

// positionCommand shows a call that the Universal Router passes to a position manager. The worth of a position is
// not in the call, and the router's other commands can send it anywhere, so no budget can bound such a route.
func positionCommand(c *call, t *route) {
	c.UnreadOffers = append(c.UnreadOffers, "a command that has the router act on a position")
	c.reading.Stated = false
	clear(t.held) // What was swapped for a position goes into it.
	i := slices.IndexFunc(routedPositionFunctions, c.hasSelectorOf)
	if i < 0 {
		c.undecoded("the function that it calls")
		return
	}
	function := routedPositionFunctions[i]
	if !c.decoded(function.Decode(c.data)) {
		return
	}
	if function == modifyLiquidities {
		if c.decoded(v4Program.Decode(c.arg("program").Bytes())) {
			c.steps(t, c.args, routedPositionActions(), 0xff)
		}
		return
	}
	c.field("Function", function.Name)
	showCommand(c, t)
	// The V3 manager takes addresses as they are, and zero for itself.
	if to := c.arg("params").Field("recipient"); to.Valid() && to.Address() != t.exchange.Via {
		c.credit(t.exchange.Payer, to.Address())
	}
	if spender := c.arg("spender"); spender.Valid() && spender.Address() != t.exchange.Via {
		c.undecoded("a permit for another spender than the router")
	}
}

func routedPositionActions() commands {
	table := commands{}
	for code, action := range positionActions {
		table[code] = command{action.name, action.intent, action.inputs, showPositionAction}
	}
	return table
}

// showPositionAction takes the recipient as given: to the manager, "the caller" is the router.
func showPositionAction(c *call, t *route) {
	showCommand(c, t)
	c.reading.Stated = false
	if to := c.arg("recipient"); to.Valid() {
		c.credit(t.exchange.Payer, to.Address())
	}
}

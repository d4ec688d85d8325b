package uniswap

import (
	"slices"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
)

// routedPositionFunctions are all that the Universal Router lets through to the position managers.
var routedPositionFunctions = []*abi.Function{permitPosition, decreasePosition, collectPosition, burnPosition, modifyLiquidities}

// readPositionCall shows a call that the Universal Router passes to a position manager. The worth of a position is
// not in the call, and the router's other commands can send it anywhere, so no budget can bound such a route.
func (r *route) readPositionCall(c *protocol.Call) {
	c.Unbounded("a command that has the router act on a position")
	c.Reading.Stated = false
	// What was swapped for a position goes into it.
	clear(r.held)
	i := slices.IndexFunc(routedPositionFunctions, c.Is)
	if i < 0 {
		c.MarkUnread("the function that it calls")
		return
	}
	function := routedPositionFunctions[i]
	if !c.SetArgs(function.Decode(c.Data)) {
		return
	}
	if function == modifyLiquidities {
		if c.SetArgs(v4Program.Decode(c.Arg("program").Bytes())) {
			r.readProgram(c, positionCommands((*route).readRoutedAction), wholeByte)
		}
		return
	}
	c.Show("Function", function.Name)
	r.showArgs(c)
	// The V3 manager takes addresses as they are, and zero for itself.
	if to := c.Arg("params").Field("recipient"); to.Valid() && to.Address() != r.exchange.Via {
		c.Credit(r.exchange.Payer, to.Address())
	}
	if spender := c.Arg("spender"); spender.Valid() && spender.Address() != r.exchange.Via {
		c.MarkUnread("a permit for another spender than the router")
	}
}

// readRoutedAction takes the recipient as given, since to the manager "the caller" is the router.
func (r *route) readRoutedAction(c *protocol.Call) {
	r.showArgs(c)
	c.Reading.Stated = false
	if to := c.Arg("recipient"); to.Valid() {
		c.Credit(r.exchange.Payer, to.Address())
	}
}

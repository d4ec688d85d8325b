package uniswap

import (
	"fmt"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// command is a command of the Universal Router, or an action of Uniswap V4.
type command struct {
	name, intent string
	inputs       string // its parameters
	read         func(*route, *protocol.Call)
}

// commands is what a program can do, by the code of each step.
type commands map[byte]command

// mayFail is the flag that lets a command of the router fail.
const mayFail = 0x80

// wholeByte is the mask of V4's actions, which have no flags.
const wholeByte = 0xff

// commandMasks has the bits of a command that each version of the Universal Router reads.
var commandMasks = map[chain.Role]byte{UniversalRouter10: 0x1f, UniversalRouter12: 0x3f, UniversalRouter20: 0x3f, UniversalRouter21: 0x7f}

func readUniversalRouter(c *protocol.Call, _ string) {
	r := newRoute(c, roleOf(c))
	r.readPlan(c)
	r.finish(c)
}

func (r *route) readPlan(c *protocol.Call) {
	r.readProgram(c, commandsOf(r.role), commandMasks[r.role])
}

// readProgram reads a call's arguments as a program, which has one byte and one input for each step.
func (r *route) readProgram(c *protocol.Call, table commands, mask byte) {
	codes := c.Arg("commands").Bytes()
	inputs := c.Arg("inputs")
	if len(codes) != inputs.Len() {
		c.Abandon("its commands and inputs differ in number")
		return
	}
	var steps []protocol.Node
	for i, code := range codes {
		frame := protocol.Frame{From: c.From, To: c.To, Data: inputs.Index(i).Bytes()}
		node, isRead := c.ReadWith(frame, func(step *protocol.Call) {
			r.readStep(step, table, code&mask)
			r.readFlags(step, code&^mask)
		})
		if !isRead {
			break
		}
		steps = append(steps, node)
	}
	c.Wrap(steps)
}

// readFlags reads the bits of a command that are no part of its code.
func (r *route) readFlags(c *protocol.Call, flags byte) {
	if flags&mayFail != 0 {
		c.Show("May fail", "yes")
		// The flag changes nothing for a swap or a payout, unless that is inside a plan of its own.
		r.minimums.hasOptionalSteps = r.minimums.hasOptionalSteps || c.Shown.Function == "EXECUTE_SUB_PLAN"
	}
	// This router ignores the other bits, but a later one would run another command.
	if flags&^mayFail != 0 {
		c.Unbounded("a command that is meant for another version of the router")
	}
}

func (r *route) readStep(c *protocol.Call, table commands, code byte) {
	known, isKnown := table[code]
	if !isKnown {
		c.Unbounded("a command of the router that is not known")
		c.Shown.Function = fmt.Sprintf("0x%02x", code)
		c.Shown.Intent = "Unknown command"
		c.Reading.What = "the command " + c.Shown.Function
		c.Say("Run the unknown command %s", c.Shown.Function)
		return
	}
	c.Shown.Function = known.name
	c.Shown.Intent = known.intent
	c.Shown.Trust = verdict.TrustBuiltin
	c.Sentence = known.intent
	c.Reading = job.Reading{What: "the command " + known.name, Stated: true}
	if known.inputs == "" || c.SetArgs(abi.MustTuple(known.inputs).Decode(c.Data)) {
		known.read(r, c)
	}
}

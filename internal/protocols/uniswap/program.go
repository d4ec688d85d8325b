package uniswap

import (
	"fmt"

	"github.com/clearwatch/clearwatch/internal/abi"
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

// mayFail is the flag that lets a command of the router fail. V4's actions have no flags.
const mayFail = 0x80

func readUniversalRouter(c *protocol.Call, _ string) {
	r := newRoute(c)
	r.readPlan(c)
	r.finish(c)
}

func (r *route) readPlan(c *protocol.Call) { r.readProgram(c, commandsOf(r.role), mayFail) }

// readProgram reads a call's arguments as a program, which has one byte and one input for each step.
func (r *route) readProgram(c *protocol.Call, table commands, flags byte) {
	codes := c.Arg("commands").Bytes()
	inputs := c.Arg("inputs")
	if len(codes) != inputs.Len() {
		c.MarkUnread("its commands and inputs differ in number")
		return
	}
	var steps []protocol.Node
	for i, code := range codes {
		frame := protocol.Frame{From: c.From, To: c.To, Data: inputs.Index(i).Bytes()}
		node, isRead := c.ReadWith(frame, func(step *protocol.Call) {
			r.readStep(step, table, code&^flags)
			if code&flags != 0 {
				step.Show("May fail", "yes")
			}
		})
		if !isRead {
			break
		}
		steps = append(steps, node)
	}
	c.Wrap(steps)
}

func (r *route) readStep(c *protocol.Call, table commands, code byte) {
	known, isKnown := table[code]
	// Older routers ignore this bit, and run the command that is left.
	const seventhBit = 0x40
	if !isKnown || code&seventhBit != 0 && r.role != UniversalRouter21 {
		c.Unbounded("a command of the router that is not known")
	}
	if !isKnown {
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

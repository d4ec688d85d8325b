package metadata

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/verdict"
)

const (
	// commandsFormat is not the standard's. It is what KaiSign's composite intents
	// become: byte i of a Universal Router's commands says how to read input i.
	commandsFormat = "kaisign:commands"
	// mayRevert is the bit that lets a command fail without undoing the rest.
	mayRevert = 0x80
)

func commandInputs(entry *node) (*abi.Function, bool) {
	f, err := abi.ParseFunction("command" + spellParameters(entry.get("inputs")))
	return f, err == nil && len(f.Inputs.Members) == len(entry.get("inputs").list())
}

// command is one entry of a registry.
type command struct {
	name string
	*Format
}

func (c *compiler) registry(entries *node) map[byte]command {
	if registry, ok := c.registries[entries]; ok {
		return registry
	}
	registry := map[byte]command{}
	c.registries[entries] = registry
	// The compiler is in the middle of the enclosing format, whose linter and exclusions do not apply to these.
	lint := c.lint
	excluded := c.excluded
	c.lint = nil
	for key, entry := range entries.all() {
		code, err := strconv.ParseUint(strings.TrimPrefix(key, "0x"), 16, 8)
		function, ok := commandInputs(entry)
		if err != nil || !ok {
			c.fail("command %s needs a key of one byte and well-formed inputs", verdict.Quote(key))
			break
		}
		format := &Format{Descriptor: c.descriptor, Function: function}
		c.format(format, entry.get("format"))
		registry[byte(code)] = command{name: entry.get("name").text(), Format: format}
	}
	c.lint = lint
	c.excluded = excluded
	return registry
}

// commandSet is what a field of commands needs to show them.
type commandSet struct {
	registry map[byte]command
	inputs   string // the name of the parameter
}

// visitCommands shows each command as a sentence, followed by its inputs. One
// that cannot be read is an error: it could do anything.
func (r *renderer) visitCommands(origin *field, codes []byte) {
	outerArgs := r.args
	inputs := r.args.Field(origin.commandSet.inputs)
	if inputs.Len() != len(codes) {
		r.fail("there are %d commands and %d inputs", len(codes), inputs.Len())
	}
	for i := 0; i < len(codes) && r.err == nil; i++ {
		r.visitCommand(origin, codes[i], inputs.Index(i).Bytes())
	}
	r.args = outerArgs
}

// visitCommand leaves the command's decoded input in r.args, for the caller to restore.
func (r *renderer) visitCommand(origin *field, code byte, input []byte) {
	entry, known := origin.commandSet.registry[code]
	note := ""
	if !known {
		entry, known = origin.commandSet.registry[code&^mayRevert]
		note = " (allowed to fail)"
	}
	if !known {
		r.fail("the descriptor does not know command %#02x", code)
		return
	}
	args, err := entry.Function.Inputs.Decode(input)
	if err != nil {
		r.fail("the input of command %s: %w", verdict.Quote(entry.name), err)
	}
	r.args = args

	// The heading comes first, but its sentence is made from the fields below it.
	heading := len(r.fields)
	r.add(origin, Field{Label: entry.name, Format: origin.format})
	sentence := r.format(entry.Format)
	if r.err == nil {
		r.fields[heading].Value = cmp.Or(sentence, entry.intent) + note
	}
}

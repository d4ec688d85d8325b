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

// commands rewrites a composite intent, and returns the field that shows its
// commands. It returns nil for any other intent.
func (k *kaiSign) commands(format *node, args *abi.Type) *node {
	intent := format.get("intent")
	if intent.get("type").text() != "composite" {
		return nil
	}
	name := intent.get("registry").text()
	registry := k.root.get("commandRegistries", name)
	if !k.registries[name] {
		k.registries[name] = true
		for _, entry := range registry.all() {
			k.command(entry)
		}
	}
	inputs := "inputs"
	for _, m := range args.Members {
		if m.Type.String() == "bytes[]" && m.Name != "" {
			inputs = m.Name
			break
		}
	}
	source := cmp.Or(intent.get("source").text(), "commands")
	format.set("intent", newText("{"+source+"}")).set("interpolatedIntent", nil)
	return newObject().set("path", newText(source)).set("format", newText(commandsFormat)).
		set("separator", cmp.Or(intent.get("separator"), newText(" + "))).
		set("params", newObject().set("registry", registry).set("inputsPath", newText(inputs)))
}

// command gives a registry's entry a format, made from its inputs.
func (k *kaiSign) command(entry *node) {
	f, ok := commandInputs(entry)
	if !ok {
		return // the compiler reports it
	}
	for i, input := range entry.get("inputs").list() {
		input.set("path", newText(memberName(&f.Inputs, i)))
	}
	spec := newObject().set("intent", entry.get("intent")).set("fields", entry.get("inputs"))
	entry.set("format", k.format(declaration{name: entry.get("name").text(), args: &f.Inputs}, spec))
}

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
	lint := c.lint
	c.lint = nil // it is in the middle of the enclosing format
	for key, entry := range entries.all() {
		code, err := strconv.ParseUint(strings.TrimPrefix(key, "0x"), 16, 8)
		f, ok := commandInputs(entry)
		if err != nil || !ok {
			c.fail("command %s needs a key of one byte and well-formed inputs", verdict.Quote(key))
			break
		}
		format := &Format{Descriptor: c.descriptor, Function: f}
		c.format(format, entry.get("format"))
		registry[byte(code)] = command{entry.get("name").text(), format}
	}
	c.lint = lint
	return registry
}

// program is what a field of commands needs to show them.
type program struct {
	registry map[byte]command
	inputs   string // the name of the parameter
}

// visitCommands shows each command as a sentence, followed by its inputs. One
// that cannot be read is an error: it could do anything.
func (r *renderer) visitCommands(f *field, codes []byte) {
	outer, inputs := r.args, r.args.Field(f.program.inputs)
	if inputs.Len() != len(codes) {
		r.fail("there are %d commands and %d inputs", len(codes), inputs.Len())
	}
	for i := 0; i < len(codes) && r.err == nil; i++ {
		c, known := f.program.registry[codes[i]]
		note := ""
		if !known {
			c, known = f.program.registry[codes[i]&^mayRevert]
			note = " (allowed to fail)"
		}
		if !known {
			r.fail("the descriptor does not know command %#02x", codes[i])
			break
		}
		var err error
		if r.args, err = c.Function.Inputs.Decode(inputs.Index(i).Bytes()); err != nil {
			r.fail("the input of command %s: %w", verdict.Quote(c.name), err)
		}
		heading := len(r.fields)
		r.add(f, Field{Label: c.name, Format: f.format})
		if sentence := r.format(c.Format); r.err == nil {
			r.fields[heading].Value = cmp.Or(sentence, c.intent) + note
		}
	}
	r.args = outer
}

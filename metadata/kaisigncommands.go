package metadata

import (
	"cmp"

	"github.com/clearwatch/clearwatch/internal/abi"
)

// commands rewrites a composite intent, and returns the field that shows its
// commands. It returns nil for any other intent.
func (k *kaiSignUpgrader) commands(format *node, args *abi.Type) *node {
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
	source := cmp.Or(intent.get("source").text(), "commands")
	format.set("intent", newText("{"+source+"}"))
	format.set("interpolatedIntent", nil)
	params := newObject().
		set("registry", registry).
		set("inputsPath", newText(inputsParameter(args)))
	return newObject().
		set("path", newText(source)).
		set("format", newText(commandsFormat)).
		set("separator", cmp.Or(intent.get("separator"), newText(" + "))).
		set("params", params)
}

// inputsParameter returns the name of the parameter that holds the commands' inputs.
func inputsParameter(args *abi.Type) string {
	for _, parameter := range args.Members {
		if parameter.Type.String() == "bytes[]" && parameter.Name != "" {
			return parameter.Name
		}
	}
	return "inputs"
}

// command gives a registry's entry a format, made from its inputs.
func (k *kaiSignUpgrader) command(entry *node) {
	function, ok := commandInputs(entry)
	if !ok {
		// The compiler reports an entry whose inputs are malformed.
		return
	}
	for i, input := range entry.get("inputs").list() {
		input.set("path", newText(memberName(&function.Inputs, i)))
	}
	spec := newObject().set("intent", entry.get("intent")).set("fields", entry.get("inputs"))
	entry.set("format", k.format(declaration{name: entry.get("name").text(), args: &function.Inputs}, spec))
}

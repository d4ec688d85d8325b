package metadata

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/verdict"
)

// isKaiSign reports whether a document is in KaiSign's dialect. Its files claim
// any schema or none, so they are told by what the standard would not allow.
func isKaiSign(root *node) bool {
	contract := root.get("context", "contract")
	eip712 := root.get("context", "eip712")
	hasOwnBinding := contract.get("address") != nil || contract.get("deployments").isObject()
	if hasOwnBinding || eip712.get("types") != nil || root.get("commandRegistries") != nil {
		return true
	}
	// With its ABI at a URL and no names in its keys, a file's paths lead nowhere.
	// The dialect's rules at least show every parameter.
	for key := range root.get("display", "formats").all() {
		if contract.get("abi").isText() && !namesParameters(key) && !strings.HasSuffix(key, "()") {
			return true
		}
	}
	if !contract.get("abi").isArray() && eip712.get("schemas") == nil {
		return false
	}
	for _, spec := range root.get("display", "formats").all() {
		if strings.Contains(spec.get("intent").text(), "{") || slices.ContainsFunc(spec.get("fields").list(), isKaiSignField) {
			return true
		}
	}
	return slices.ContainsFunc(contract.get("abi").list(), func(entry *node) bool { return entry.get("selector") != nil })
}

func upgradeKaiSign(root *node, lint *linter) error {
	nameUnnamedInputs(root)
	known := declarations(root)
	upgradeContext(root)
	upgrader := &kaiSignUpgrader{
		root:       root,
		lint:       lint,
		registries: map[string]bool{},
		formats:    newObject(),
		described:  map[string]bool{},
	}
	upgrader.describeFormats(known)
	// KaiSign decodes by the ABI, whether or not a function has a format.
	for _, function := range known[""] {
		if !function.readOnly {
			upgrader.describe(function, nil)
		}
	}
	switch {
	case len(upgrader.described) == 0:
		return errors.New("it describes no function or message that can be decoded")
	case upgrader.fields > maxDeclaredFields:
		return errTooManyFields
	}
	root.object("display").set("formats", upgrader.formats)
	return nil
}

// nameUnnamedInputs gives each such input of the ABI the name that the dialect's paths call it by.
func nameUnnamedInputs(root *node) {
	for _, entry := range root.get("context", "contract", "abi").list() {
		for i, input := range entry.get("inputs").list() {
			if input.get("name").text() == "" {
				input.set("name", newText("param"+strconv.Itoa(i)))
			}
		}
	}
}

// kaiSignUpgrader rewrites the formats of one document.
type kaiSignUpgrader struct {
	root       *node
	lint       *linter
	registries map[string]bool // the command registries that are rewritten already
	formats    *node           // the rewritten formats
	described  map[string]bool // the ids of the declarations that have one
	fields     int
}

// describeFormats rewrites the formats that the file has. Files give several
// for one function, and a signature is surer than a name or a selector, so
// those keyed by a signature come first.
func (k *kaiSignUpgrader) describeFormats(known map[string][]declaration) {
	formats := k.root.get("display", "formats")
	for _, bySignature := range []bool{true, false} {
		for key, spec := range formats.all() {
			if strings.Contains(key, "(") != bySignature {
				continue
			}
			matches := k.declared(key, known)
			if matches == nil {
				k.lint.warnf("the format %s is not used: the file declares no such function or primary type", verdict.Quote(key))
			}
			for _, match := range matches {
				k.describe(match, spec)
			}
		}
	}
}

// describe gives a declaration a format, unless it has one or the limit on fields is passed.
func (k *kaiSignUpgrader) describe(declared declaration, spec *node) {
	if k.described[declared.id] || k.fields > maxDeclaredFields {
		return
	}
	k.described[declared.id] = true
	k.formats.set(declared.key, k.format(declared, spec))
}

// declared finds what a format's key stands for. Selectors are always computed:
// many of those that files state are wrong.
func (k *kaiSignUpgrader) declared(key string, known map[string][]declaration) []declaration {
	matches := known[shortKey(key)]
	function, err := abi.ParseFunction(key)
	isFunction := err == nil && k.root.get("context", "eip712") == nil
	if isFunction && (matches == nil || namesParameters(key)) {
		return []declaration{{key: key, id: function.Signature, name: function.Name, args: &function.Inputs}}
	}
	if key == "" {
		return nil
	}
	return matches
}

package metadata

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/verdict"
)

var schemaVersion = regexp.MustCompile(`erc7730-v(\d+)`)

// upgrade rewrites a document of version 1, or in KaiSign's dialect, as one of
// version 2, so that the compiler knows a single language.
func upgrade(root *node, lint *linter) error {
	if match := schemaVersion.FindStringSubmatch(root.get("$schema").text()); match != nil && match[1] != "1" && match[1] != "2" {
		return fmt.Errorf("it is written for version %s of ERC-7730, and only 1 and 2 are known", verdict.Quote(match[1]))
	}
	if isKaiSign(root) {
		return upgradeKaiSign(root, lint)
	}
	lint.document(root)
	formats := root.get("display", "formats")
	if !formats.isObject() {
		return nil
	}
	known, upgraded := declarations(root), newObject()
	for key, spec := range formats.all() {
		// A key that names its parameters needs no ABI, and overrides it.
		if matches := known[shortKey(key)]; len(matches) == 1 && !namesParameters(key) {
			key = matches[0].key
		}
		if upgraded.get(key) != nil {
			return fmt.Errorf("two formats describe %s", verdict.Quote(key))
		}
		upgraded.set(key, spec)
	}
	root.get("display").set("formats", upgraded)
	return nil
}

// declaration is a function of an inline ABI, or a message of an inline schema.
type declaration struct {
	key      string // as version 2 writes it
	id       string // the same for all keys that mean it
	name     string
	args     *abi.Type
	readOnly bool
}

// declarations indexes a document's ABI or schemas by each of the short keys
// that may stand for an entry: its name, its signature or its selector. The
// empty key lists all functions.
func declarations(root *node) map[string][]declaration {
	known := map[string][]declaration{}
	for _, entry := range root.get("context", "contract", "abi").list() {
		if kind := entry.get("type").text(); kind != "function" && kind != "" {
			continue
		}
		name, inputs := entry.get("name").text(), entry.get("inputs")
		key := name + spellParameters(inputs)
		f, err := abi.ParseFunction(key)
		if err != nil || len(known[f.Signature]) > 0 {
			continue // a format that needs a broken entry is reported
		}
		mutability := entry.get("stateMutability").text()
		d := declaration{key, f.Signature, name, &f.Inputs, mutability == "view" || mutability == "pure"}
		for _, short := range slices.Compact([]string{"", name, f.Signature, name + spellTypes(inputs), hexutil.Encode(f.Selector[:])}) {
			known[short] = append(known[short], d)
		}
	}
	typed := root.get("context", "eip712")
	for _, schema := range append([]*node{typed}, typed.get("schemas").list()...) {
		name := schema.get("primaryType").text()
		if t, err := structsOf(schema.get("types")).Resolve(name); err == nil {
			key := t.EncodeType()
			known[name] = append(known[name], declaration{key: key, id: key, name: name, args: &t})
			known[shortKey(key)] = []declaration{{key: key, id: key, name: name, args: &t}}
		}
	}
	return known
}

// shortKey normalises a format's key for a look-up among the declarations.
func shortKey(key string) string {
	if strings.HasPrefix(key, "0x") {
		return strings.ToLower(key)
	}
	if f, err := abi.ParseFunction(key); err == nil {
		return f.Signature
	}
	return strings.ReplaceAll(key, ", ", ",")
}

func namesParameters(key string) bool {
	f, err := abi.ParseFunction(key)
	if err != nil {
		_, err = abi.ParseEncodedType(key)
		return err == nil
	}
	return slices.ContainsFunc(f.Inputs.Members, func(m abi.Member) bool { return m.Name != "" })
}

// spellParameters writes the inputs of a JSON ABI entry as a signature does.
func spellParameters(inputs *node) string {
	var parts []string
	for _, input := range inputs.list() {
		spelling := input.get("type").text()
		if dimensions, ok := strings.CutPrefix(spelling, "tuple"); ok {
			spelling = spellParameters(input.get("components")) + dimensions
		}
		parts = append(parts, strings.TrimSpace(spelling+" "+input.get("name").text()))
	}
	return "(" + strings.Join(parts, ",") + ")"
}

// spellTypes writes only the types, and leaves a tuple as the word "tuple".
func spellTypes(inputs *node) string {
	var parts []string
	for _, input := range inputs.list() {
		parts = append(parts, input.get("type").text())
	}
	return "(" + strings.Join(parts, ",") + ")"
}

func structsOf(types *node) abi.Structs {
	structs := abi.Structs{}
	for name, members := range types.all() {
		structs[name] = []abi.StructMember{}
		for _, m := range members.list() {
			structs[name] = append(structs[name], abi.StructMember{Name: m.get("name").text(), Type: m.get("type").text()})
		}
	}
	return structs
}

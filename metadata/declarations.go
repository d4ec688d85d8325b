package metadata

import (
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/clearwatch/clearwatch/internal/abi"
)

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
		declareFunction(known, entry)
	}
	eip712 := root.get("context", "eip712")
	declareMessage(known, eip712)
	for _, schema := range eip712.get("schemas").list() {
		declareMessage(known, schema)
	}
	return known
}

func declareFunction(known map[string][]declaration, entry *node) {
	if kind := entry.get("type").text(); kind != "function" && kind != "" {
		return
	}
	name := entry.get("name").text()
	inputs := entry.get("inputs")
	key := name + spellParameters(inputs)
	function, err := abi.ParseFunction(key)
	// A broken entry is passed over here. A format that needs it is reported later.
	if err != nil || len(known[function.Signature]) > 0 {
		return
	}
	mutability := entry.get("stateMutability").text()
	declared := declaration{
		key:      key,
		id:       function.Signature,
		name:     name,
		args:     &function.Inputs,
		readOnly: mutability == "view" || mutability == "pure",
	}
	shortKeys := []string{"", name, function.Signature, name + spellTypes(inputs), hexutil.Encode(function.Selector[:])}
	for _, short := range slices.Compact(shortKeys) {
		known[short] = append(known[short], declared)
	}
}

func declareMessage(known map[string][]declaration, schema *node) {
	name := schema.get("primaryType").text()
	typ, err := structsOf(schema.get("types")).Resolve(name)
	if err != nil {
		return
	}
	key := typ.EncodeType()
	declared := declaration{key: key, id: key, name: name, args: &typ}
	known[name] = append(known[name], declared)
	known[shortKey(key)] = []declaration{declared}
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

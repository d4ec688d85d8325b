//go:build interop

package interop

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// oddTypedData writes typed data as JSON text, since a map can hold neither a key twice nor a number's spelling.
// Most of each document is well formed, so that clearwatch and the libraries get as far as its few oddities.
type oddTypedData struct {
	random *rand.Rand
	types  map[string][]declaredMember
}

type declaredMember struct{ name, typ string }

// spellings has JSON values of one type.
type spellings struct{ usual, odd []string }

const (
	someAddress = `"0xA0b86991c6218b36c1d19D4a2e9Eb0cE3606eB48"`
	someWord    = `"0x0000000000000000000000000000000000000000000000000000000000000089"`
)

var (
	usualStructs = []string{"A", "B", "C", "D"}
	oddStructs   = []string{"EIP712Domain", "__proto__", "constructor", "A[b", "A[]", "a:b", "a.b", "uint", "bytes32", "bool", "", "0"}
	usualMembers = []string{"a", "b", "c", "d", "e"}
	oddMembers   = []string{"__proto__", "valueOf", "constructor", "length", "undefined", "", "0", "a b", "a,bool b", "é"}
	usualScalars = []string{"uint256", "uint8", "int256", "bool", "bool", "bool", "address", "bytes32", "bytes", "string"}
	oddScalars   = []string{"uint", "int", "uint08", "byte", "bytes0", " bool", "Missing"}
	usualShapes  = []string{"", "", "", "", "[]", "[1]", "[][2]"}
	oddShapes    = []string{"[0]", "[01]", "[b", "[ ]", "]"}

	standardDomain = []declaredMember{
		{"name", "string"}, {"version", "string"}, {"chainId", "uint256"}, {"verifyingContract", "address"}, {"salt", "bytes32"},
	}
	anyValue = []string{`null`, `""`, `0`, `[]`, `{}`, `"cosmos"`, `"usdc.eth"`, `true`, someAddress, someWord}
	// The large numbers are exact in JavaScript, or as it writes them. Any other gets a remark that it must not go there.
	integers = spellings{
		usual: []string{`1`, `"137"`, `"0x0a"`},
		odd: []string{`"010"`, `"-0"`, `-0`, `-1`, `1.0`, `1e2`, `" 1"`, `"0X1"`, `"0b1"`, `"0x"`, `"+1"`, `"-0x1"`,
			`{"type":"BigNumber","hex":"0x05"}`, `{"_hex":"0x05"}`, `[5]`,
			`9007199254740991`, `1152921504606846976`, `1152921504606847000`, `-1152921504606847000`, `1e+21`},
	}
	scalarValues = map[string]spellings{
		"uint256": integers,
		"uint8":   integers,
		"int256":  integers,
		"bool":    {usual: []string{`true`, `false`}, odd: []string{`"false"`, `"0"`, `1`}},
		"address": {usual: []string{someAddress}, odd: []string{strings.ToUpper(someAddress), strings.Replace(someAddress, "0x", "", 1),
			`"XE7338O073KYGTWWZN0F2WZ0R8PX5ZPPZS"`, `"0x01"`}},
		"bytes32": {usual: []string{someWord}, odd: []string{`"0x89"`, `137`}},
		"bytes":   {usual: []string{`"0x"`, `"0x0102"`}, odd: []string{`"0x102"`, `"0X01"`, `"text"`, `[1,2]`}},
		"string":  {usual: []string{`"text"`, `"1"`}, odd: []string{`"0x01"`, `"\ud800"`, `"\u0000"`, `"e\u0301"`, `1`}},
	}
)

func (g *oddTypedData) oneIn(n int) bool { return g.random.IntN(n) == 0 }

func (g *oddTypedData) anyOf(choices []string) string { return choices[g.random.IntN(len(choices))] }

func (g *oddTypedData) mostly(usual, odd []string) string {
	if g.oneIn(16) {
		return g.anyOf(odd)
	}
	return g.anyOf(usual)
}

func (g *oddTypedData) document() string {
	g.types = map[string][]declaredMember{}
	var names []string
	for _, usual := range usualStructs[:1+g.random.IntN(len(usualStructs))] {
		names = append(names, g.mostly([]string{usual}, oddStructs))
	}
	var declarations []string
	for i, name := range names {
		g.types[name] = g.members(names, i)
		declarations = append(declarations, declaration(name, g.types[name]))
	}
	domain, declared := g.domain(names)
	if !g.oneIn(4) {
		declarations = append(declarations, declaration("EIP712Domain", declared))
	}
	primary := g.anyOf(names)
	fitted := g.types[primary]
	if g.oneIn(2) {
		fitted = withOthers(fitted, g.types[g.anyOf(names)])
	}
	return fmt.Sprintf(`{"types":{%s},"primaryType":%q,"domain":%s,"message":%s}`,
		strings.Join(declarations, ","), primary, domain, g.object(fitted, 0))
}

// members declares the struct at an index. It mostly holds the structs after it, which makes no cycle.
func (g *oddTypedData) members(structs []string, index int) []declaredMember {
	var members []declaredMember
	for _, position := range g.random.Perm(len(usualMembers))[:g.random.IntN(4)] {
		base := g.mostly(usualScalars, oddScalars)
		later := structs[index+1:]
		if len(later) > 0 && !g.oneIn(3) {
			base = g.anyOf(later)
		}
		if g.oneIn(4) {
			base = g.anyOf(structs)
		}
		name := g.mostly(usualMembers[position:position+1], oddMembers)
		// Under such a name a message always has a value, in which ethers finds every bool to be false.
		if g.oneIn(8) {
			name = "valueOf"
		}
		members = append(members, declaredMember{name, base + g.mostly(usualShapes, oddShapes)})
	}
	return members
}

// domain returns a domain, and a type that may not quite fit it.
func (g *oddTypedData) domain(structs []string) (string, []declaredMember) {
	var present, declared []declaredMember
	var hidden []string
	for _, member := range standardDomain {
		if g.oneIn(2) {
			hidden = append(hidden, fmt.Sprintf("%q:%s", member.name, g.value(member.typ, 0)))
			continue
		}
		present = append(present, member)
		if g.oneIn(12) {
			member.typ = g.mostly(usualScalars, structs)
		}
		if !g.oneIn(24) {
			declared = append(declared, member)
		}
	}
	if g.oneIn(8) {
		g.random.Shuffle(len(declared), func(i, j int) { declared[i], declared[j] = declared[j], declared[i] })
	}
	var extra []string
	if g.oneIn(12) {
		extra = append(extra, fmt.Sprintf("%q:{%s}", g.anyOf(oddMembers), strings.Join(hidden, ",")))
	}
	return g.object(present, 0, extra...), declared
}

func (g *oddTypedData) object(members []declaredMember, depth int, entries ...string) string {
	for _, member := range members {
		if g.oneIn(60) {
			continue
		}
		entries = append(entries, fmt.Sprintf("%q:%s", member.name, g.value(member.typ, depth+1)))
	}
	// This key is sometimes one that the object already has.
	if g.oneIn(16) {
		entries = append(entries, fmt.Sprintf("%q:%s", g.mostly(usualMembers, oddMembers), g.anyOf(anyValue)))
	}
	return "{" + strings.Join(entries, ",") + "}"
}

func (g *oddTypedData) value(typ string, depth int) string {
	const maxDepth = 6
	if depth > maxDepth || g.oneIn(40) {
		return g.anyOf(anyValue)
	}
	bracket := strings.LastIndex(typ, "[")
	if bracket >= 0 && strings.HasSuffix(typ, "]") {
		return g.array(typ[:bracket], typ[bracket:], depth)
	}
	if members, isStruct := g.types[typ]; isStruct {
		return g.object(members, depth)
	}
	if values, isScalar := scalarValues[typ]; isScalar {
		return g.mostly(values.usual, values.odd)
	}
	return g.anyOf(anyValue)
}

func (g *oddTypedData) array(itemType, shape string, depth int) string {
	length, isFixed := map[string]int{"[1]": 1, "[2]": 2}[shape]
	if !isFixed || g.oneIn(20) {
		length = g.random.IntN(3)
	}
	var items []string
	for range length {
		items = append(items, g.value(itemType, depth+1))
	}
	return "[" + strings.Join(items, ",") + "]"
}

func declaration(name string, members []declaredMember) string {
	var entries []string
	for _, member := range members {
		entries = append(entries, fmt.Sprintf(`{"name":%q,"type":%q}`, member.name, member.typ))
	}
	return fmt.Sprintf("%q:[%s]", name, strings.Join(entries, ","))
}

// withOthers returns the members of a message that fits a second struct too, as far as their names allow.
func withOthers(members, others []declaredMember) []declaredMember {
	var merged []declaredMember
	isTaken := map[string]bool{}
	for _, member := range slices.Concat(members, others) {
		if !isTaken[member.name] {
			merged = append(merged, member)
		}
		isTaken[member.name] = true
	}
	return merged
}

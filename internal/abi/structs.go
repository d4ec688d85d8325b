package abi

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/clearwatch/clearwatch/verdict"
)

// maxStructs bounds hashing: each struct's type hash spells out all those below it.
const maxStructs = 64

// No name may hold a mark that separates the parts of an encoded type, or two
// different types could share a hash.
var (
	structName    = regexp.MustCompile(`^[A-Za-z_$][\w$:.-]*$`)
	memberName    = regexp.MustCompile(`^[^(),\pC]+$`)
	encodedStruct = regexp.MustCompile(`([^()]+)\(([^()]*)\)`)
)

// Structs is the "types" object of EIP-712 typed data.
type Structs map[string][]StructMember

// StructMember declares one member of a struct.
type StructMember struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

// baseType returns the member's type without its array dimensions.
func (m StructMember) baseType() string {
	name, _, _ := strings.Cut(m.Type, "[")
	return name
}

// Resolve returns the struct of that name, as a Tuple. Declarations that it
// does not reach are not looked at.
func (s Structs) Resolve(name string) (Type, error) {
	r := resolver{declared: s, resolved: map[string]*Type{}}
	t, err := r.structure(name)
	if err != nil {
		return Type{}, err
	}
	return *t, nil
}

// resolveAll returns the first fault of any declaration, whether or not a message uses it.
func (s Structs) resolveAll() error {
	r := resolver{declared: s, resolved: map[string]*Type{}}
	for _, name := range slices.Sorted(maps.Keys(s)) {
		if _, err := r.structure(name); err != nil {
			return err
		}
	}
	return nil
}

// roots returns the names of the structs that no other has as a member, apart from the domain's.
func (s Structs) roots() []string {
	isUsed := map[string]bool{domainType: true}
	for _, members := range s {
		for _, member := range members {
			isUsed[member.baseType()] = true
		}
	}
	return slices.DeleteFunc(slices.Collect(maps.Keys(s)), func(name string) bool { return isUsed[name] })
}

// containing returns the names of the structs that have the named one among their members, however deep, in order.
func (s Structs) containing(name string) []string {
	owners := map[string][]string{}
	for owner, members := range s {
		for _, member := range members {
			inner := member.baseType()
			owners[inner] = append(owners[inner], owner)
		}
	}
	isFound := map[string]bool{}
	queue := owners[name]
	for len(queue) > 0 {
		next := queue[0]
		queue = queue[1:]
		if !isFound[next] {
			isFound[next] = true
			queue = append(queue, owners[next]...)
		}
	}
	return slices.Sorted(maps.Keys(isFound))
}

type resolver struct {
	declared Structs
	resolved map[string]*Type // nil while a struct's members are being resolved
}

func (r resolver) structure(name string) (*Type, error) {
	typ, seen := r.resolved[name]
	declaration, declared := r.declared[name]
	isReserved := elementary[name] != nil || name == "uint" || name == "int"
	switch {
	case typ != nil:
		return typ, nil
	case seen:
		return nil, fmt.Errorf("type %s contains itself", verdict.Quote(name))
	case !declared:
		return nil, fmt.Errorf("type %s is not declared", verdict.Quote(name))
	case !structName.MatchString(name) || isReserved:
		return nil, fmt.Errorf("%s cannot be the name of a struct", verdict.Quote(name))
	case len(r.resolved) == maxStructs:
		return nil, fmt.Errorf("there are more than %d structs", maxStructs)
	}
	r.resolved[name] = nil
	members, err := r.members(name, declaration)
	if err != nil {
		return nil, err
	}
	typ, err = tupleOf(members)
	if err != nil {
		return nil, err
	}
	typ.Name = name
	r.resolved[name] = typ
	return typ, nil
}

// members resolves the members of the struct with that name.
func (r resolver) members(name string, declaration []StructMember) ([]Member, error) {
	members := make([]Member, len(declaration))
	named := map[string]bool{}
	for i, member := range declaration {
		if !memberName.MatchString(member.Name) || named[member.Name] {
			return nil, fmt.Errorf("type %s: the member name %s is malformed or repeated", verdict.Quote(name), verdict.Quote(member.Name))
		}
		typ, err := r.reference(member.Type)
		if err != nil {
			return nil, err
		}
		members[i] = Member{Name: member.Name, Type: typ}
		named[member.Name] = true
	}
	return members, nil
}

// reference resolves a member's type, such as "Order[2][]".
func (r resolver) reference(spelling string) (*Type, error) {
	name, _, _ := strings.Cut(spelling, "[")
	base, err := r.baseType(name)
	if err != nil {
		return nil, err
	}
	suffix := parser{rest: spelling[len(name):]}
	typ, err := suffix.dimensions(base)
	if err != nil {
		return nil, err
	}
	if typ.String() != spelling {
		return nil, fmt.Errorf("type %s is malformed", verdict.Quote(spelling))
	}
	return typ, nil
}

// baseType resolves a type without array dimensions. Wallets let a declaration
// shadow an elementary type, so a declared name is read as a struct, which refuses it.
func (r resolver) baseType(name string) (*Type, error) {
	_, declared := r.declared[name]
	if declared || elementary[name] == nil {
		return r.structure(name)
	}
	return elementary[name], nil
}

// EncodeType returns EIP-712's encodeType of a struct.
func (t Type) EncodeType() string {
	structs := Structs{}
	t.declare(structs)
	others := slices.DeleteFunc(slices.Sorted(maps.Keys(structs)), func(name string) bool { return name == t.Name })
	var out strings.Builder
	for _, name := range append([]string{t.Name}, others...) {
		members := make([]string, len(structs[name]))
		for i, m := range structs[name] {
			members[i] = m.Type + " " + m.Name
		}
		fmt.Fprintf(&out, "%s(%s)", name, strings.Join(members, ","))
	}
	return out.String()
}

// declare adds the structs that t reaches.
func (t Type) declare(structs Structs) {
	if t.Kind == Array {
		t.Elem.declare(structs)
	}
	if t.Kind != Tuple || structs[t.Name] != nil {
		return
	}
	members := make([]StructMember, len(t.Members))
	structs[t.Name] = members
	for i, m := range t.Members {
		members[i] = StructMember{Name: m.Name, Type: m.Type.String()}
		m.Type.declare(structs)
	}
}

// ParseEncodedType is the inverse of [Type.EncodeType]. It does not insist on
// the order of the structs after the first.
func ParseEncodedType(encoded string) (Type, error) {
	matches := encodedStruct.FindAllStringSubmatch(encoded, maxStructs+1)
	if matches == nil {
		return Type{}, fmt.Errorf("%s is not an encoded type such as Mail(address to,string text)", verdict.Quote(encoded))
	}
	structs := Structs{}
	for _, match := range matches {
		var members []StructMember
		for member := range strings.FieldsFuncSeq(match[2], func(r rune) bool { return r == ',' }) {
			spelling, name, _ := strings.Cut(strings.TrimSpace(member), " ")
			members = append(members, StructMember{Name: name, Type: spelling})
		}
		structs[match[1]] = members
	}
	return structs.Resolve(matches[0][1])
}

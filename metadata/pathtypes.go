package metadata

import (
	"fmt"
	"slices"

	"github.com/clearwatch/clearwatch/internal/abi"
)

var containerType = abi.MustTuple("address from,address to,uint256 value,uint256 chainId")

// typeIn is follow for types. It returns nil if the path leads nowhere, and the
// members of the arguments that it passes through.
func (p dataPath) typeIn(typ *abi.Type) (found *abi.Type, members []string) {
	for _, next := range p {
		if next.kind == containerStep {
			typ = &containerType
		}
		switch {
		case typ.Kind == abi.Tuple:
			i, ok := next.memberOf(typ)
			if !ok {
				return nil, nil
			}
			if next.kind != containerStep {
				members = append(members, memberName(typ, i))
			}
			typ = typ.Members[i].Type
		case typ.Kind == abi.Array && next.kind != memberStep:
			typ = typ.Elem
		case next.kind != sliceStep:
			return nil, nil
		case typ.Kind != abi.String:
			// A slice of anything but a string is bytes.
			typ = new(abi.NewBytes(nil).Type())
		}
	}
	return itemType(typ), members
}

// memberOf returns the position of the tuple's member that a step leads to.
func (s step) memberOf(tuple *abi.Type) (i int, ok bool) {
	if s.kind == sliceStep {
		return 0, false
	}
	i = int(s.from)
	if s.kind != indexStep {
		i = slices.IndexFunc(tuple.Members, func(m abi.Member) bool { return m.Name == s.name })
	}
	return i, 0 <= i && i < len(tuple.Members)
}

// typeAtPath returns the type at a path, and the parameter that holds it.
func typeAtPath(text string, args *abi.Type) (typ *abi.Type, parameter string) {
	path, err := parsePath(text, nil)
	if err != nil {
		return nil, ""
	}
	typ, members := path.typeIn(args)
	if len(members) == 0 {
		return typ, ""
	}
	return typ, members[0]
}

// itemType returns what is left of a type without its array dimensions.
func itemType(t *abi.Type) *abi.Type {
	for t.Kind == abi.Array {
		t = t.Elem
	}
	return t
}

// memberName is the step that leads to a tuple's member, even an unnamed one.
func memberName(t *abi.Type, i int) string {
	if name := t.Members[i].Name; name != "" {
		return name
	}
	return fmt.Sprintf("[%d]", i)
}

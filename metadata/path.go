package metadata

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/verdict"
)

const maxSteps = 2 * abi.MaxDepth

type stepKind uint8

const (
	member    stepKind = iota // .name
	container                 // @.name, only ever first
	index                     // .[from]
	span                      // .[from:to], or .[] for everything
)

type step struct {
	kind     stepKind
	from, to int32 // counted from the end if negative
	name     string
}

var everything = step{kind: span, to: math.MaxInt32}

// dataPath leads from the root of the arguments, or of the container, to a value.
type dataPath []step

var (
	stepPattern     = regexp.MustCompile(`^(?:\.([^.\[\]]+)|\.?\[(-?\d{1,9})?(:(-?\d{1,9})?)?\])`)
	containerValues = []string{"from", "to", "value", "chainId"}
)

// parsePath reads a path. One with no root continues from scope.
func parsePath(text string, scope dataPath) (dataPath, error) {
	p, rest := slices.Clone(scope), "."+text
	if text == "#" || strings.HasPrefix(text, "#.") || strings.HasPrefix(text, "@.") {
		p, rest = nil, text[1:]
	}
	for rest != "" && rest != "." {
		match := stepPattern.FindStringSubmatch(rest)
		if match == nil || len(p) == maxSteps {
			return nil, fmt.Errorf("path %s is malformed or too long", verdict.Quote(text))
		}
		p, rest = append(p, parseStep(match[1], match[2], match[3] != "", match[4])), rest[len(match[0]):]
	}
	if strings.HasPrefix(text, "@.") {
		if len(p) == 0 || !slices.Contains(containerValues, p[0].name) {
			return nil, fmt.Errorf("path %s is none of @.from, @.to, @.value and @.chainId", verdict.Quote(text))
		}
		p[0].kind = container
	}
	return p, nil
}

func parseStep(name, from string, colon bool, to string) step {
	number := func(digits string) int32 {
		n, _ := strconv.ParseInt(digits, 10, 32) // the pattern admits nothing else, and none is 0
		return int32(n)
	}
	switch {
	case name != "":
		return step{kind: member, name: name}
	case from != "" && !colon:
		return step{kind: index, from: number(from)}
	case to == "":
		return step{kind: span, from: number(from), to: everything.to}
	}
	return step{kind: span, from: number(from), to: number(to)}
}

func (p dataPath) String() string {
	parts := make([]string, len(p))
	for i, s := range p {
		switch {
		case s.kind == member:
			parts[i] = s.name
		case s.kind == container:
			parts[i] = "@." + s.name
		case s.kind == index:
			parts[i] = fmt.Sprintf("[%d]", s.from)
		case s == everything:
			parts[i] = "[]"
		case s.to == everything.to:
			parts[i] = fmt.Sprintf("[%d:]", s.from)
		default:
			parts[i] = fmt.Sprintf("[%d:%d]", s.from, s.to)
		}
	}
	return strings.Join(parts, ".")
}

// within reports whether p leads to other, or to something inside it.
func (p dataPath) within(other dataPath) bool {
	return len(p) >= len(other) && slices.Equal(p[:len(other)], other)
}

// cut applies a span as Python slices do: what is out of range is left out.
func cut[T any](items []T, s step) []T {
	clamp := func(i int32) int {
		if i < 0 {
			return max(len(items)+int(i), 0)
		}
		return min(int(i), len(items))
	}
	return items[clamp(s.from):max(clamp(s.from), clamp(s.to))]
}

// position is how far the rendering has got through one array.
type position struct{ index, length int }

// cursor holds a position for each array being iterated, outermost first. The
// nth array of any path takes the nth position, which is how the amounts of one
// array find their tokens in another.
type cursor []position

var errUnevenArrays = errors.New("arrays that go together differ in length")

// target is where a path led: to a value, to nothing, or to an array for which
// the cursor has no position yet.
type target struct {
	value  abi.Value
	open   bool
	length int // of the open array
}

// follow walks p from v. A path that ends at an array means each of its items.
func (p dataPath) follow(v abi.Value, at cursor) (target, error) {
	for len(p) > 0 || v.Kind() == abi.Array {
		s := everything
		if len(p) > 0 {
			s, p = p[0], p[1:]
		}
		if s.kind != span || v.Kind() != abi.Array {
			v = s.apply(v)
			continue
		}
		items := cut(v.Items(), s)
		if len(at) == 0 {
			return target{open: true, length: len(items)}, nil
		}
		if at[0].length != len(items) {
			return target{}, errUnevenArrays
		}
		v, at = items[at[0].index], at[1:]
	}
	return target{value: v}, nil
}

// apply takes a step that leads to one value.
func (s step) apply(v abi.Value) abi.Value {
	switch kind := v.Kind(); {
	case s.kind == member:
		return v.Field(s.name)
	case s.kind == index && s.from < 0:
		return v.Index(v.Len() + int(s.from))
	case s.kind == index:
		return v.Index(int(s.from))
	case kind == abi.Invalid || kind == abi.Tuple:
		return abi.Value{}
	case kind == abi.String:
		return abi.NewText(string(cut(v.Bytes(), s)))
	}
	return abi.NewBytes(cut(v.Bytes(), s))
}

var containerType = abi.MustTuple("address from,address to,uint256 value,uint256 chainId")

// typeIn is follow for types. It returns nil if the path leads nowhere, and the
// members of the arguments that it passes through.
func (p dataPath) typeIn(t *abi.Type) (found *abi.Type, members []string) {
	for _, s := range p {
		if s.kind == container {
			t = &containerType
		}
		switch {
		case t.Kind == abi.Tuple:
			i := int(s.from)
			if s.kind != index {
				i = slices.IndexFunc(t.Members, func(m abi.Member) bool { return m.Name == s.name })
			}
			if s.kind == span || i < 0 || i >= len(t.Members) {
				return nil, nil
			}
			if s.kind != container {
				members = append(members, memberName(t, i))
			}
			t = t.Members[i].Type
		case t.Kind == abi.Array && s.kind != member:
			t = t.Elem
		case s.kind != span:
			return nil, nil
		case t.Kind != abi.String:
			t = new(abi.NewBytes(nil).Type())
		}
	}
	return itemType(t), members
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

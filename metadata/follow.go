package metadata

import (
	"errors"

	"github.com/clearwatch/clearwatch/internal/abi"
)

// cut applies a slice step as Python slices do: what is out of range is left out.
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

// follow walks the path from a value. A path that ends at an array means each of its items.
func (p dataPath) follow(value abi.Value, at cursor) (target, error) {
	for len(p) > 0 || value.Kind() == abi.Array {
		next := allItems
		if len(p) > 0 {
			next = p[0]
			p = p[1:]
		}
		if next.kind != sliceStep || value.Kind() != abi.Array {
			value = next.apply(value)
			continue
		}
		items := cut(value.Items(), next)
		if len(at) == 0 {
			return target{open: true, length: len(items)}, nil
		}
		if at[0].length != len(items) {
			return target{}, errUnevenArrays
		}
		value = items[at[0].index]
		at = at[1:]
	}
	return target{value: value}, nil
}

// apply takes a step that leads to one value.
func (s step) apply(value abi.Value) abi.Value {
	kind := value.Kind()
	switch {
	case s.kind == memberStep:
		return value.Field(s.name)
	case s.kind == indexStep && s.from < 0:
		return value.Index(value.Len() + int(s.from))
	case s.kind == indexStep:
		return value.Index(int(s.from))
	case kind == abi.Invalid || kind == abi.Tuple:
		return abi.Value{}
	case kind == abi.String:
		return abi.NewText(string(cut(value.Bytes(), s)))
	}
	return abi.NewBytes(cut(value.Bytes(), s))
}

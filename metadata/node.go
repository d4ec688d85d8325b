package metadata

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/clearwatch/clearwatch/verdict"
)

// maxNesting leaves room for groups as deep as the types that they describe.
const maxNesting = 80

// node is a JSON value. Descriptors are merged, rewritten and pointed into as
// trees, and the order of their keys matters, so structs would not do. A nil
// node is an absent one, and reads as empty. No node outlives compilation.
type node struct {
	kind    jsontext.Kind
	scalar  string // the text of a string, number or boolean
	items   []*node
	keys    []string
	members map[string]*node
}

func newText(text string) *node     { return &node{kind: '"', scalar: text} }
func newArray(items ...*node) *node { return &node{kind: '[', items: items} }
func newObject() *node              { return &node{kind: '{', members: map[string]*node{}} }

func asUTF8(data []byte) io.Reader {
	return transform.NewReader(bytes.NewReader(data), unicode.BOMOverride(transform.Nop))
}

func parseJSON(data []byte) (*node, error) {
	in := jsontext.NewDecoder(asUTF8(data))
	root, err := parseNode(in)
	if err == nil {
		if _, err = in.ReadToken(); errors.Is(err, io.EOF) {
			return root, nil
		}
		err = errors.New("more follows the first value")
	}
	offset := in.InputOffset()
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		offset, err = syntax.ByteOffset, syntax.Err
	}
	line := 1 + bytes.Count(data[:min(int(offset), len(data))], []byte("\n"))
	return nil, fmt.Errorf("invalid JSON on line %d: %s", line, verdict.Clean(err.Error(), 100))
}

func parseNode(in *jsontext.Decoder) (*node, error) {
	token, err := in.ReadToken()
	switch {
	case err != nil:
		return nil, err
	case in.StackDepth() > maxNesting:
		return nil, fmt.Errorf("it nests more than %d deep", maxNesting)
	case token.Kind() == 'n':
		return nil, nil
	case token.Kind() != '{' && token.Kind() != '[':
		return &node{kind: token.Kind(), scalar: token.String()}, nil
	}
	n := newArray()
	if token.Kind() == '{' {
		n = newObject()
	}
	for in.PeekKind() != '}' && in.PeekKind() != ']' {
		first, err := parseNode(in)
		if err != nil {
			return nil, err
		}
		if n.isArray() {
			n.items = append(n.items, first)
			continue
		}
		value, err := parseNode(in)
		if err != nil {
			return nil, err
		}
		n.set(first.text(), value)
	}
	_, err = in.ReadToken()
	return n, err
}

func (n *node) isObject() bool { return n != nil && n.kind == '{' }
func (n *node) isArray() bool  { return n != nil && n.kind == '[' }
func (n *node) isText() bool   { return n != nil && n.kind == '"' }

// text returns a string, or the spelling of a number or a boolean.
func (n *node) text() string {
	if n == nil {
		return ""
	}
	return n.scalar
}

// get follows keys down through objects.
func (n *node) get(keys ...string) *node {
	for _, key := range keys {
		if n == nil {
			break
		}
		n = n.members[key]
	}
	return n
}

// list returns an array's items. Any other value is a list of one.
func (n *node) list() []*node {
	switch {
	case n == nil:
		return nil
	case n.isArray():
		return n.items
	}
	return []*node{n}
}

// all yields an object's members in the file's order.
func (n *node) all() iter.Seq2[string, *node] {
	return func(yield func(string, *node) bool) {
		if n == nil {
			return
		}
		for _, key := range n.keys {
			if !yield(key, n.members[key]) {
				return
			}
		}
	}
}

// set changes a member of an object, and removes it if value is nil.
func (n *node) set(key string, value *node) *node {
	switch {
	case !n.isObject():
	case value != nil:
		if n.members[key] == nil {
			n.keys = append(n.keys, key)
		}
		n.members[key] = value
	case n.members[key] != nil:
		delete(n.members, key)
		n.keys = slices.DeleteFunc(n.keys, func(k string) bool { return k == key })
	}
	return n
}

// object returns a member, which is first made an object if it is none.
func (n *node) object(key string) *node {
	if !n.get(key).isObject() {
		n.set(key, newObject())
	}
	return n.get(key)
}

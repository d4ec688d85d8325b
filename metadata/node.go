package metadata

import (
	"iter"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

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
		return n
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

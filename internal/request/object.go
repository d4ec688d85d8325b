package request

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// object is a JSON object that is read by taking its members out, so that one
// which nothing read is noticed. All objects of an input share its first error,
// which lets a reader go on as if nothing had failed.
type object struct {
	path     string
	members  map[string]jsontext.Value
	firstErr *error
}

// parseObject checks the whole input's syntax, repeated names included.
func parseObject(text []byte) (*object, error) {
	if jsontext.Value(text).Kind() != jsontext.KindBeginObject {
		return nil, &Error{Cause: cmp.Or(pasteError(text), errors.New("the request must be one JSON object"))}
	}
	root := &object{firstErr: new(error)}
	if err := json.Unmarshal(text, &root.members); err != nil {
		return nil, syntaxError(text, err)
	}
	// These members belong to the KYA-OS layer, not to the request.
	maps.DeleteFunc(root.members, func(name string, _ jsontext.Value) bool { return strings.HasPrefix(name, "_kyaos") })
	return root, nil
}

// peek opens a value without judging it. One that is no object has no members.
func peek(value jsontext.Value) *object {
	detached := &object{firstErr: new(error)}
	return detached.open("", value)
}

// err returns the first error in the whole input, or nil.
func (o *object) err() error { return *o.firstErr }

// fail records an error in a member, unless the input has one already. An empty name means the object itself.
func (o *object) fail(name string, cause error) {
	if o.err() == nil {
		*o.firstErr = &Error{Field: strings.TrimSuffix(o.path+name, "."), Cause: cause}
	}
}

func (o *object) failf(name, format string, args ...any) { o.fail(name, fmt.Errorf(format, args...)) }

// take removes a member. A null counts as absent, as wallets treat it.
func (o *object) take(name string) (jsontext.Value, bool) {
	value, ok := o.members[name]
	delete(o.members, name)
	return value, ok && value.Kind() != jsontext.KindNull
}

// find returns the first of the names that is present.
func (o *object) find(names ...string) (string, bool) {
	for _, name := range names {
		if value, ok := o.members[name]; ok && value.Kind() != jsontext.KindNull {
			return name, true
		}
	}
	return "", false
}

// has reports whether any of the names is present.
func (o *object) has(names ...string) bool {
	_, ok := o.find(names...)
	return ok
}

// open reads the value of a member as an object, which shares this one's error.
func (o *object) open(name string, value jsontext.Value) *object {
	inner := &object{path: o.path + name + ".", firstErr: o.firstErr}
	if value.Kind() != jsontext.KindBeginObject || json.Unmarshal(value, &inner.members) != nil {
		o.failf(name, "it must be an object")
	}
	return inner
}

// child takes a member that must be an object.
func (o *object) child(name string) *object {
	value, _ := o.take(name)
	return o.open(name, value)
}

// list takes a member that is an array.
func (o *object) list(name string) []jsontext.Value {
	var items []jsontext.Value
	if value, ok := o.take(name); ok && json.Unmarshal(value, &items) != nil {
		o.failf(name, "it must be an array")
	}
	return items
}

// drop removes members that are no part of what is signed.
func (o *object) drop(names ...string) {
	for _, name := range names {
		delete(o.members, name)
	}
}

// finish refuses what is left: a member that is not understood may be the one that matters.
func (o *object) finish() {
	for _, name := range slices.Sorted(maps.Keys(o.members)) {
		if _, ok := o.take(name); ok {
			o.failf(fieldName(name), "unknown field, or one that does not belong with the others")
		}
	}
}

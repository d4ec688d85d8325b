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

	"github.com/clearwatch/clearwatch/verdict"
)

// Error is a fault of the input, which its sender can fix.
type Error struct {
	Field string // empty when the input as a whole is at fault
	Cause error
}

func (e *Error) Error() string {
	if e.Field == "" {
		return e.Cause.Error()
	}
	return e.Field + ": " + e.Cause.Error()
}

func (e *Error) Unwrap() error { return e.Cause }

// object is a JSON object that is read by taking its members out, so that one
// which nothing read is noticed. All objects of an input share its first error,
// which lets a reader go on as if nothing had failed.
type object struct {
	path    string
	members map[string]jsontext.Value
	err     *error
}

// parseObject checks the whole input's syntax, repeated names included.
func parseObject(text []byte) (*object, error) {
	o := &object{err: new(error)}
	if kind := jsontext.Value(text).Kind(); kind != '{' {
		return nil, &Error{Cause: cmp.Or(strayIn(text), errors.New("the request must be one JSON object"))}
	}
	err := json.Unmarshal(text, &o.members)
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		field := strings.ReplaceAll(strings.TrimPrefix(string(syntax.JSONPointer), "/"), "/", ".")
		if errors.Is(err, jsontext.ErrDuplicateName) {
			return nil, &Error{fieldName(field), errors.New("duplicate key: readers differ on which one counts")}
		}
		if stray := strayIn(text); stray != nil {
			return nil, &Error{Cause: stray}
		}
		return nil, &Error{fieldName(field), fmt.Errorf("invalid JSON at byte %d: %s", syntax.ByteOffset, verdict.Clean(syntax.Err.Error(), 80))}
	}
	if err != nil {
		return nil, &Error{Cause: errors.New("invalid JSON")}
	}
	// These belong to the KYA-OS layer, not to the request.
	maps.DeleteFunc(o.members, func(name string, _ jsontext.Value) bool { return strings.HasPrefix(name, "_kyaos") })
	return o, nil
}

// fieldName quotes a name unless it is plain, since the sender chose it.
func fieldName(name string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_."
	if len(name) <= 60 && strings.Trim(name, plain) == "" {
		return name
	}
	return verdict.Quote(name)
}

func (o *object) fail(name string, cause error) {
	if *o.err == nil {
		*o.err = &Error{strings.TrimSuffix(o.path+name, "."), cause}
	}
}

func (o *object) failf(name, format string, args ...any) { o.fail(name, fmt.Errorf(format, args...)) }

// take removes a member. A null counts as absent, as wallets treat it.
func (o *object) take(name string) (jsontext.Value, bool) {
	value, ok := o.members[name]
	delete(o.members, name)
	return value, ok && value.Kind() != 'n'
}

// find returns the first of the names that is present.
func (o *object) find(names ...string) (string, bool) {
	for _, name := range names {
		if value, ok := o.members[name]; ok && value.Kind() != 'n' {
			return name, true
		}
	}
	return "", false
}

func (o *object) open(name string, value jsontext.Value) *object {
	inner := &object{path: o.path + name + ".", err: o.err}
	if value.Kind() != '{' || json.Unmarshal(value, &inner.members) != nil {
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

// each reads a member that is an array of objects.
func each[T any](o *object, name string, read func(*object) T) []T {
	var list []T
	for i, item := range o.list(name) {
		inner := o.open(fmt.Sprintf("%s[%d]", name, i), item)
		list = append(list, read(inner))
		inner.finish()
	}
	return list
}

// values reads a member that is an array of plain values.
func values[T any](o *object, name string, read func(jsontext.Value) (T, error)) []T {
	list := []T{}
	for i, item := range o.list(name) {
		value, err := read(item)
		if err != nil {
			o.fail(fmt.Sprintf("%s[%d]", name, i), err)
		}
		list = append(list, value)
	}
	return list
}

// optional reads a member that may go by several names, all of which must agree.
func optional[T any](o *object, read func(jsontext.Value) (T, error), names ...string) *T {
	var (
		first     *T
		firstName string
	)
	for _, name := range names {
		raw, ok := o.take(name)
		if !ok {
			continue
		}
		switch value, err := read(raw); {
		case err != nil:
			o.fail(name, err)
		case first == nil:
			first, firstName = &value, name
		case !same(*first, value):
			o.failf(name, "it disagrees with %s, which means the same", firstName)
		}
	}
	return first
}

// required is optional for a member that must be there.
func required[T any](o *object, read func(jsontext.Value) (T, error), names ...string) T {
	value := optional(o, read, names...)
	if value == nil {
		o.failf(names[0], "it is missing")
	}
	return orZero(value)
}

func orZero[T any](value *T) (zero T) {
	if value == nil {
		return zero
	}
	return *value
}

// same compares by printed form, which is exact for numbers, bytes and addresses.
func same[T any](a, b T) bool { return fmt.Sprint(a) == fmt.Sprint(b) }

// finish refuses what is left: a member that is not understood may be the one that matters.
func (o *object) finish() {
	for _, name := range slices.Sorted(maps.Keys(o.members)) {
		if _, ok := o.take(name); ok {
			o.failf(fieldName(name), "unknown field, or one that does not belong with the others")
		}
	}
}

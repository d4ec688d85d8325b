package request

import (
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
)

// objectList reads a member that is an array of objects.
func objectList[T any](obj *object, name string, read func(*object) T) []T {
	return objectsOf(obj, name, obj.list(name), read)
}

// objectsOf reads the items of a member that has been taken.
func objectsOf[T any](obj *object, name string, items []jsontext.Value, read func(*object) T) []T {
	var list []T
	for i, item := range items {
		inner := obj.open(fmt.Sprintf("%s[%d]", name, i), item)
		list = append(list, read(inner))
		inner.finish()
	}
	return list
}

// valueList reads a member that is an array of plain values.
func valueList[T any](obj *object, name string, read func(jsontext.Value) (T, error)) []T {
	list := []T{}
	for i, item := range obj.list(name) {
		value, err := read(item)
		if err != nil {
			obj.fail(fmt.Sprintf("%s[%d]", name, i), err)
		}
		list = append(list, value)
	}
	return list
}

// optional reads a member that may go by several names, all of which must agree.
func optional[T any](obj *object, read func(jsontext.Value) (T, error), names ...string) *T {
	var (
		first     *T
		firstName string
	)
	for _, name := range names {
		raw, ok := obj.take(name)
		if !ok {
			continue
		}
		value, err := read(raw)
		switch {
		case err != nil:
			obj.fail(name, err)
		case first == nil:
			first = &value
			firstName = name
		case !isSame(*first, value):
			obj.failf(name, "it disagrees with %s, which means the same", firstName)
		}
	}
	return first
}

// required reads a member as optional does, and fails the input if it is absent.
func required[T any](obj *object, read func(jsontext.Value) (T, error), names ...string) T {
	value := optional(obj, read, names...)
	if value == nil {
		obj.failf(names[0], "it is missing")
	}
	return orZero(value)
}

func orZero[T any](value *T) (zero T) {
	if value == nil {
		return zero
	}
	return *value
}

// isSame compares by printed form, which is exact for numbers, bytes and addresses.
func isSame[T any](a, b T) bool { return fmt.Sprint(a) == fmt.Sprint(b) }

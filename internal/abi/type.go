// Package abi reads what a wallet is asked to sign, calldata and EIP-712 typed
// data, into one tree of values.
//
// All input is taken to be hostile. Time and memory are bounded by its size,
// nothing is guessed, and an encoding that two readers could take differently
// is reported. What the values mean is left to package metadata.
package abi

import (
	"fmt"
	"strconv"
	"strings"
)

const (
	// MaxDepth is how deeply arrays and tuples may nest.
	MaxDepth = 32

	wordSize = 32
	// maxHead is more than any block holds, and keeps sizes far from overflow.
	maxHead = 1 << 26
	// maxValues is four times the number of words in a request of 1 MiB.
	maxValues = 1 << 17
)

var errTooDeep = fmt.Errorf("types nest more than %d deep", MaxDepth)

// Kind is a family of types.
type Kind uint8

// The kinds. Invalid is that of a missing value.
const (
	Invalid Kind = iota
	Uint
	Int
	Address
	Bool
	FixedBytes
	Bytes
	String
	Array
	Tuple
)

// Type is a Solidity type. Types are shared, and must not be changed.
type Type struct {
	Kind    Kind
	Size    int      // bytes in a Uint, Int, Address or FixedBytes; length of an Array, 0 if it varies
	Elem    *Type    // of an Array
	Members []Member // of a Tuple
	Name    string   // of an elementary type or an EIP-712 struct

	dynamic bool
	head    int // bytes taken in the head of the enclosing tuple or array
	depth   int
}

// Member is a parameter, or a part of a tuple.
type Member struct {
	Name    string // may be empty
	Type    *Type
	Indexed bool // in an event
}

var elementary = elementaryTypes()

func elementaryTypes() map[string]*Type {
	types := map[string]*Type{}
	add := func(name string, kind Kind, size int) {
		types[name] = &Type{Kind: kind, Size: size, Name: name, head: wordSize, dynamic: kind == Bytes || kind == String}
	}
	add("address", Address, 20)
	add("bool", Bool, 0)
	add("bytes", Bytes, 0)
	add("string", String, 0)
	for size := 1; size <= wordSize; size++ {
		add("uint"+strconv.Itoa(8*size), Uint, size)
		add("int"+strconv.Itoa(8*size), Int, size)
		add("bytes"+strconv.Itoa(size), FixedBytes, size)
	}
	return types
}

func arrayOf(elem *Type, length int) (*Type, error) {
	if length > maxHead/max(elem.head, 1) {
		return nil, fmt.Errorf("an array of %d items is too long", length)
	}
	t := &Type{
		Kind:    Array,
		Size:    length,
		Elem:    elem,
		dynamic: length == 0 || elem.dynamic,
		head:    length * elem.head,
		depth:   elem.depth + 1,
	}
	return t.checked()
}

func tupleOf(members []Member) (*Type, error) {
	t := &Type{Kind: Tuple, Members: members}
	for _, m := range members {
		t.dynamic = t.dynamic || m.Type.dynamic
		t.head = min(t.head+m.Type.head, maxHead+1)
		t.depth = max(t.depth, m.Type.depth+1)
	}
	return t.checked()
}

// checked holds a new type to the limits, and gives a dynamic one the head of an offset.
func (t *Type) checked() (*Type, error) {
	switch {
	case t.depth > MaxDepth:
		return nil, errTooDeep
	case t.head > maxHead:
		return nil, fmt.Errorf("a type takes more than %d bytes", maxHead)
	case t.dynamic:
		t.head = wordSize
	}
	return t, nil
}

// String spells the type as a selector or a type hash does.
func (t Type) String() string {
	switch {
	case t.Name != "":
		return t.Name
	case t.Kind == Array && t.Size == 0:
		return t.Elem.String() + "[]"
	case t.Kind == Array:
		return t.Elem.String() + "[" + strconv.Itoa(t.Size) + "]"
	}
	parts := make([]string, len(t.Members))
	for i, m := range t.Members {
		parts[i] = m.Type.String()
	}
	return "(" + strings.Join(parts, ",") + ")"
}

// HeadSize is the number of bytes that the type takes in an enclosing tuple:
// all of it, or the word that points to it.
func (t Type) HeadSize() int { return t.head }

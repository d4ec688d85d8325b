package abi

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
)

var (
	// ErrMalformed means that the data cannot be read as the type. No value comes with it.
	ErrMalformed = errors.New("malformed ABI data")
	// ErrNonCanonical means that no honest encoder wrote the data, so contracts
	// may differ on it. It comes with the value that a lenient one would read.
	ErrNonCanonical = errors.New("non-canonical ABI data")
)

// maxRereads bounds how often offsets may lead back over the same bytes.
// Canonical data is read once.
const maxRereads = 4

// Decode reads the arguments of a call to f. Bytes after them are allowed,
// since apps append attribution tags.
func (f *Function) Decode(calldata []byte) (Value, error) {
	arguments, ok := bytes.CutPrefix(calldata, f.Selector[:])
	if !ok {
		return Value{}, fmt.Errorf("%w: it does not start with the selector %#x", ErrMalformed, f.Selector)
	}
	return decode(&f.Inputs, arguments)
}

// ExtraBytes returns what follows the arguments of a call to f, which must be one that decodes.
func (f *Function) ExtraBytes(calldata []byte) []byte {
	arguments := calldata[len(f.Selector):]
	if !f.Inputs.dynamic {
		return arguments[min(f.Inputs.head, len(arguments)):]
	}
	reader := newDecoder(arguments)
	_, end, _ := reader.value(&f.Inputs, 0)
	return arguments[min(end, len(arguments)):]
}

// Decode reads data that starts with a value of the type: for a tuple, what
// abi.encode makes of its members.
func (t Type) Decode(data []byte) (Value, error) { return decode(&t, data) }

func decode(typ *Type, data []byte) (Value, error) {
	reader := newDecoder(data)
	value, _, err := reader.value(typ, 0)
	if err != nil {
		return Value{}, fmt.Errorf("%w: %w", ErrMalformed, err)
	}
	if reader.flaw != "" {
		return value, fmt.Errorf("%w: %s at byte %d of the arguments", ErrNonCanonical, reader.flaw, reader.flawAt)
	}
	return value, nil
}

type decoder struct {
	data       []byte
	bytesLeft  int
	valuesLeft int
	flaw       string // the first departure from the canonical encoding
	flawAt     int
}

func newDecoder(data []byte) decoder {
	return decoder{data: data, bytesLeft: maxRereads * len(data), valuesLeft: maxValues}
}

// value reads a value that starts at the given byte, and says where it ends.
func (d *decoder) value(typ *Type, at int) (value Value, end int, err error) {
	switch typ.Kind {
	case Tuple:
		return d.sequence(typ, len(typ.Members), at)
	case Array:
		return d.array(typ, at)
	case Bytes, String:
		return d.byteString(typ, at)
	}
	word, err := d.read(at, wordSize)
	if err != nil {
		return Value{}, 0, err
	}
	content, clean := unpad(typ, word)
	if !clean {
		d.noteFlaw("stray bits in a value of type "+typ.Name, at)
	}
	return Value{typ: typ, data: content}, at + wordSize, nil
}

func (d *decoder) array(typ *Type, at int) (value Value, end int, err error) {
	count := typ.Size
	if count == 0 {
		// An array whose length varies starts with that length.
		count, err = d.size(at)
		if err != nil {
			return Value{}, 0, err
		}
		at += wordSize
	}
	if count > (len(d.data)-at)/typ.Elem.head {
		return Value{}, 0, fmt.Errorf("the %d items at byte %d run past the end", count, at)
	}
	return d.sequence(typ, count, at)
}

// sequence reads the heads of a tuple or an array, and the tails that they point to.
func (d *decoder) sequence(typ *Type, count, start int) (Value, int, error) {
	d.valuesLeft -= count
	if d.valuesLeft < 0 {
		return Value{}, 0, fmt.Errorf("it holds more than %d values", maxValues)
	}
	end := start
	for i := range count {
		end += typ.item(i).head
	}
	items := make([]Value, count)
	head := start
	for i := range items {
		itemType := typ.item(i)
		at := head
		if itemType.dynamic {
			offset, err := d.size(head)
			if err != nil {
				return Value{}, 0, err
			}
			at = start + offset
			if at != end {
				d.noteFlaw("an offset that leaves a gap or an overlap", head)
			}
		}
		item, itemEnd, err := d.value(itemType, at)
		if err != nil {
			return Value{}, 0, err
		}
		items[i] = item
		head += itemType.head
		end = max(end, itemEnd)
	}
	return Value{typ: typ, items: items}, end, nil
}

func (t *Type) item(i int) *Type {
	if t.Kind == Array {
		return t.Elem
	}
	return t.Members[i].Type
}

func (d *decoder) byteString(typ *Type, at int) (Value, int, error) {
	length, err := d.size(at)
	if err != nil {
		return Value{}, 0, err
	}
	at += wordSize
	content, err := d.read(at, length)
	if err != nil {
		return Value{}, 0, err
	}
	end := at + (length+wordSize-1)/wordSize*wordSize
	if end > len(d.data) || !filledWith(d.data[at+length:end], 0) {
		d.noteFlaw("padding that is missing or not zero", at+length)
	}
	return Value{typ: typ, data: content}, end, nil
}

// size reads a length or an offset. Neither can exceed the size of the data.
func (d *decoder) size(at int) (int, error) {
	word, err := d.read(at, wordSize)
	if err != nil {
		return 0, err
	}
	n := binary.BigEndian.Uint64(word[wordSize-8:])
	if !filledWith(word[:wordSize-8], 0) || n > uint64(len(d.data)) {
		return 0, fmt.Errorf("the length or offset at byte %d points past the end", at)
	}
	return int(n), nil
}

func (d *decoder) read(at, length int) ([]byte, error) {
	end := at + length
	if end > len(d.data) {
		return nil, fmt.Errorf("the arguments end after %d bytes and need at least %d", len(d.data), end)
	}
	d.bytesLeft -= length
	if d.bytesLeft < 0 {
		return nil, fmt.Errorf("overlapping offsets make it more than %d times its size", maxRereads)
	}
	return d.data[at:end:end], nil
}

// noteFlaw records a departure from the canonical encoding, if it is the first.
func (d *decoder) noteFlaw(flaw string, at int) {
	if d.flaw == "" {
		d.flaw = flaw
		d.flawAt = at
	}
}

// unpad returns what a word holds, ignoring the bits that the type does not
// use, and whether those were as they should be.
func unpad(typ *Type, word []byte) (content []byte, clean bool) {
	padding := wordSize - typ.Size
	switch typ.Kind {
	case Address:
		return word[padding:], filledWith(word[:padding], 0)
	case FixedBytes:
		return word[:typ.Size:typ.Size], filledWith(word[typ.Size:], 0)
	case Bool:
		if filledWith(word[:wordSize-1], 0) && word[wordSize-1] <= 1 {
			return word, true
		}
		return NewBool(true).data, false
	}
	var fill byte
	if typ.Kind == Int && word[padding] >= 0x80 {
		fill = 0xff
	}
	if filledWith(word[:padding], fill) {
		return word, true
	}
	return append(bytes.Repeat([]byte{fill}, padding), word[padding:]...), false
}

package ledger

import (
	"encoding/binary"
	"errors"
	"math/big"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/verdict"
)

// maxKnownTexts bounds the search for a text that a record has had before.
const maxKnownTexts = 64

var errCutShort = errors.New("it is cut short")

// coder writes the fields of a record, or reads them. Each method takes a pointer and works in both
// directions, so a layout lists its fields once, and what is read cannot differ from what was written.
type coder struct {
	isReading bool
	// data is what has been written so far, or what is still to be read.
	data []byte
	// known has the texts and addresses that have come up. One that comes again takes a single byte.
	known []string
	err   error
}

func (c *coder) take(size uint64) []byte {
	if size > uint64(len(c.data)) {
		c.err = errCutShort
		c.data = nil
		return nil
	}
	taken := c.data[:size]
	c.data = c.data[size:]
	return taken
}

func (c *coder) number(n *uint64) {
	if !c.isReading {
		c.data = binary.AppendUvarint(c.data, *n)
		return
	}
	value, size := binary.Uvarint(c.data)
	if size <= 0 {
		c.err = errCutShort
		return
	}
	*n = value
	c.data = c.data[size:]
}

func (c *coder) integer(n *int) {
	unsigned := uint64(*n)
	c.number(&unsigned)
	*n = int(unsigned)
}

// flags packs some booleans into one number.
func (c *coder) flags(flags ...*bool) {
	var bits uint64
	for i, flag := range flags {
		if *flag {
			bits |= 1 << i
		}
	}
	c.number(&bits)
	for i, flag := range flags {
		*flag = bits&(1<<i) != 0
	}
}

// expect makes a text known that the record is likely to have.
func (c *coder) expect(text string) {
	if len(c.known) < maxKnownTexts {
		c.known = append(c.known, text)
	}
}

// text starts with a number. An odd one is the place of a known text, and an even one is the length of a new one.
func (c *coder) text(text *string) {
	if c.isReading {
		*text = c.readText()
		return
	}
	if i := slices.Index(c.known, *text); i >= 0 {
		c.data = binary.AppendUvarint(c.data, uint64(2*i+1))
		return
	}
	c.data = binary.AppendUvarint(c.data, uint64(2*len(*text)))
	c.data = append(c.data, *text...)
	c.expect(*text)
}

func (c *coder) readText() string {
	var head uint64
	c.number(&head)
	if head%2 == 0 {
		text := string(c.take(head / 2))
		c.expect(text)
		return text
	}
	if head/2 >= uint64(len(c.known)) {
		c.err = errors.New("it refers to a text that it does not have")
		return ""
	}
	return c.known[head/2]
}

// fixed codes an array of bytes, without the zeros at its start.
func (c *coder) fixed(array []byte) {
	start := 0
	for start < len(array) && array[start] == 0 {
		start++
	}
	text := string(array[start:])
	c.text(&text)
	if len(text) > len(array) {
		c.err = errors.New("one of its fields is too long")
		return
	}
	if c.isReading {
		clear(array)
		copy(array[len(array)-len(text):], text)
	}
}

func (c *coder) address(address *common.Address) { c.fixed(address[:]) }

func (c *coder) hash(hash *common.Hash) { c.fixed(hash[:]) }

// amount starts with twice the length of its magnitude, plus one if it is negative.
func (c *coder) amount(amount *verdict.Amount) {
	if !c.isReading {
		magnitude := amount.Big().Bytes()
		head := uint64(2 * len(magnitude))
		if amount.Sign() < 0 {
			head++
		}
		c.number(&head)
		c.data = append(c.data, magnitude...)
		return
	}
	var head uint64
	c.number(&head)
	*amount = verdict.Amount{}
	if head == 0 {
		return
	}
	n := new(big.Int).SetBytes(c.take(head / 2))
	if head%2 == 1 {
		n.Neg(n)
	}
	*amount = verdict.NewAmount(n)
}

// time counts from the zero time, and keeps the milliseconds apart, since most times have nothing finer.
func (c *coder) time(t *time.Time) {
	const million = uint64(time.Millisecond)
	origin := time.Time{}.Unix()
	seconds := uint64(t.Unix() - origin)
	millis := uint64(t.Nanosecond()) / million
	nanos := uint64(t.Nanosecond()) % million
	c.number(&seconds)
	c.number(&millis)
	c.number(&nanos)
	if c.isReading {
		*t = time.Unix(int64(seconds)+origin, int64(millis*million+nanos)).UTC()
	}
}

// length codes the length of a list. Each item takes at least a byte, which bounds what a damaged length can allocate.
func (c *coder) length(written int) int {
	length := uint64(written)
	c.number(&length)
	if c.isReading && length > uint64(len(c.data)) {
		c.err = errCutShort
		return 0
	}
	return int(length)
}

func codeList[T any](c *coder, list *[]T, codeItem func(*T)) {
	length := c.length(len(*list))
	if c.isReading {
		*list = nil
		if length > 0 {
			*list = make([]T, length)
		}
	}
	for i := range *list {
		codeItem(&(*list)[i])
	}
}

func codeOptional[T any](c *coder, pointer **T, codeValue func(*T)) {
	isSet := *pointer != nil
	c.flags(&isSet)
	if !isSet {
		*pointer = nil
		return
	}
	if c.isReading {
		*pointer = new(T)
	}
	codeValue(*pointer)
}

package ledger

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"

	json "github.com/go-json-experiment/json/v1"
)

// binaryTag starts a record that is written by its layout, and no JSON starts with it. The record ends with a
// checksum of its key and of all before it, because bbolt has none on its pages.
const binaryTag = 1

// encode writes a record by its layout, or as JSON if it has none.
func encode(key Key, record any) ([]byte, error) {
	writer := coder{data: append(make([]byte, 0, 256), binaryTag), known: make([]string, 0, 16)}
	if writer.record(key, record) {
		return binary.BigEndian.AppendUint32(writer.data, sumOf(key, writer.data)), nil
	}
	text, err := json.Marshal(record)
	return withChecksum(key, text), err
}

// decode takes JSON for any record, since the formats before 4 had no layouts.
func decode(key Key, stored []byte, into any) error {
	end := len(stored) - crc32.Size
	if end < 1 || stored[0] != binaryTag {
		return cmp.Or(verifyChecksum(key, stored), json.Unmarshal(stored, into))
	}
	if binary.BigEndian.Uint32(stored[end:]) != sumOf(key, stored[:end]) {
		return errChecksum
	}
	reader := coder{isReading: true, data: stored[1:end], known: make([]string, 0, 16)}
	if !reader.record(key, into) || len(reader.data) > 0 {
		return errors.New("it has the wrong layout")
	}
	return reader.err
}

var errChecksum = errors.New("its checksum is wrong")

func sumOf(key Key, content []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE([]byte(key)), crc32.IEEETable, content)
}

// A record with a flipped bit is often still valid JSON.
// So each record that is an object ends with one more member, a checksum of its key and of all before that member.
const (
	checksumStart = `,"crc":"`
	checksumSize  = len(checksumStart + `01234567"}`)
)

func checksumOf(key Key, members []byte) []byte {
	return fmt.Appendf(nil, `%s%08x"}`, checksumStart, sumOf(key, members))
}

func withChecksum(key Key, record []byte) []byte {
	members, isObject := bytes.CutSuffix(record, []byte("}"))
	if !isObject || len(members) == 1 {
		return record
	}
	return slices.Concat(members, checksumOf(key, members))
}

// verifyChecksum passes a record that has no checksum, because earlier releases wrote none.
func verifyChecksum(key Key, record []byte) error {
	start := len(record) - checksumSize
	if start < 0 || !bytes.HasPrefix(record[start:], []byte(checksumStart)) {
		return nil
	}
	if !bytes.Equal(record[start:], checksumOf(key, record[:start])) {
		return errChecksum
	}
	return nil
}

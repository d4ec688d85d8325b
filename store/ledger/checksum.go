package ledger

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
)

// bbolt has no checksum on its pages, and a record with a flipped bit is often still valid JSON.
// So each record that is an object ends with one more member, a checksum of its key and of all before that member.
const (
	checksumStart = `,"crc":"`
	checksumSize  = len(checksumStart + `01234567"}`)
)

func checksumOf(key Key, members []byte) []byte {
	sum := crc32.Update(crc32.ChecksumIEEE([]byte(key)), crc32.IEEETable, members)
	return fmt.Appendf(nil, `%s%08x"}`, checksumStart, sum)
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
		return errors.New("its checksum is wrong")
	}
	return nil
}

package store

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"math"
	"slices"
	"strings"

	bolt "go.etcd.io/bbolt"
)

// termIndex says which records of a log have each search term.
//
// Seqs are filed in groups of 256. A key is a term and a group's number, and its value has, in order, the last
// byte of each seq in that group that has the term. So a term that most records have takes one byte for each.
type termIndex struct{ bucket *bolt.Bucket }

const (
	groupBits       = 8
	groupNumberSize = 4
)

// termPrefix starts with its length, so that no term's keys lie among another's. A value in hex is kept as its bytes.
func termPrefix(term string) []byte {
	packed := []byte(term)
	kind, value, hasValue := strings.Cut(term, ":")
	decoded, err := hex.DecodeString(value)
	isHex := hasValue && err == nil && !strings.ContainsAny(value, "ABCDEF")
	if isHex {
		packed = append(packed[:len(kind)], 0)
		packed = append(packed, decoded...)
	}
	prefix := binary.AppendUvarint(make([]byte, 0, 2+len(packed)+groupNumberSize), uint64(len(packed)))
	return append(prefix, packed...)
}

func groupKey(term string, seq uint64) []byte {
	return binary.BigEndian.AppendUint32(termPrefix(term), uint32(min(seq>>groupBits, math.MaxUint32)))
}

// seqIn puts together a group's number, which ends a key, and one of its members.
func seqIn(key []byte, member byte) uint64 {
	return uint64(binary.BigEndian.Uint32(key[len(key)-groupNumberSize:]))<<groupBits | uint64(member)
}

func isSameTerm(key, other []byte) bool {
	return len(key) == len(other) && bytes.HasPrefix(key, other[:len(other)-groupNumberSize])
}

func (x termIndex) add(seq uint64, terms ...string) error {
	for _, term := range terms {
		key := groupKey(term, seq)
		members := x.bucket.Get(key)
		place, isThere := slices.BinarySearch(members, byte(seq))
		if isThere {
			continue
		}
		if err := x.bucket.Put(key, slices.Concat(members[:place], []byte{byte(seq)}, members[place:])); err != nil {
			return err
		}
	}
	return nil
}

func (x termIndex) remove(seq uint64, terms ...string) (err error) {
	for _, term := range terms {
		key := groupKey(term, seq)
		members := x.bucket.Get(key)
		place, isThere := slices.BinarySearch(members, byte(seq))
		switch {
		case !isThere:
			continue
		case len(members) == 1:
			err = x.bucket.Delete(key)
		default:
			err = x.bucket.Put(key, slices.Concat(members[:place], members[place+1:]))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (x termIndex) has(seq uint64, term string) bool {
	return bytes.IndexByte(x.bucket.Get(groupKey(term, seq)), byte(seq)) >= 0
}

// atOrBelow returns the highest seq up to limit that has the term, or zero.
func (x termIndex) atOrBelow(term string, limit uint64) uint64 {
	target := groupKey(term, limit)
	cursor := x.bucket.Cursor()
	key, members := seekAtOrBefore(cursor, target)
	for ; isSameTerm(key, target); key, members = cursor.Prev() {
		for _, member := range slices.Backward(members) {
			if seq := seqIn(key, member); seq <= limit {
				return seq
			}
		}
	}
	return 0
}

// above returns the lowest seq over limit that has the term, or zero.
func (x termIndex) above(term string, limit uint64) uint64 {
	target := groupKey(term, limit)
	cursor := x.bucket.Cursor()
	for key, members := cursor.Seek(target); isSameTerm(key, target); key, members = cursor.Next() {
		for _, member := range members {
			if seq := seqIn(key, member); seq > limit {
				return seq
			}
		}
	}
	return 0
}

// newest returns the highest seq that has the term, or zero.
func (x termIndex) newest(term string) uint64 { return x.atOrBelow(term, math.MaxUint64) }

// anyAtOrBelow returns the highest seq up to limit that has one of the terms, or zero.
func (x termIndex) anyAtOrBelow(terms []string, limit uint64) (seq uint64) {
	for _, term := range terms {
		seq = max(seq, x.atOrBelow(term, limit))
	}
	return seq
}

package store

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"

	json "github.com/go-json-experiment/json/v1"
	bolt "go.etcd.io/bbolt"

	"github.com/clearwatch/clearwatch/verdict"
)

// maxPageBytes ends a page early, since one verdict can hold a megabyte of calldata.
const maxPageBytes = 4 << 20

// Log names a list of JSON records, numbered from 1.
type Log string

// The logs of a store.
const (
	Verdicts Log = "verdicts"
	Alerts   Log = "alerts"
)

// Record is one entry of a log.
type Record struct {
	Seq  uint64
	JSON json.RawMessage
}

// records has each record's JSON, by its seq.
func (l Log) records(tx *bolt.Tx) *bolt.Bucket { return tx.Bucket([]byte(l)) }

// ids has each record's seq, by its id.
func (l Log) ids(tx *bolt.Tx) *bolt.Bucket { return tx.Bucket([]byte(l + ".ids")) }

// terms is an index. Each key is a search term, a zero byte and a seq.
func (l Log) terms(tx *bolt.Tx) *bolt.Bucket { return tx.Bucket([]byte(l + ".terms")) }

// times is an index. Each key is a time in milliseconds and a seq.
func (l Log) times(tx *bolt.Tx) *bolt.Bucket { return tx.Bucket([]byte(l + ".times")) }

func (l Log) buckets() [][]byte {
	return [][]byte{[]byte(l), []byte(l + ".ids"), []byte(l + ".terms"), []byte(l + ".times")}
}

func (l Log) create(tx *bolt.Tx) error {
	for _, name := range l.buckets() {
		if _, err := tx.CreateBucket(name); err != nil {
			return err
		}
	}
	return nil
}

// append adds a record under the next number.
func (l Log) append(tx *bolt.Tx, id string, record []byte, entry indexEntry) error {
	if l.ids(tx).Get([]byte(id)) != nil {
		return fmt.Errorf("%s already has %s", l, id)
	}
	records := l.records(tx)
	// Keys only grow, so a page never needs room in the middle.
	records.FillPercent = 1
	seq, err := records.NextSequence()
	if err != nil {
		return err
	}
	return errors.Join(
		records.Put(numberKey(seq), record),
		l.ids(tx).Put([]byte(id), numberKey(seq)),
		l.index(tx, seq, entry),
	)
}

// find returns a copy of the record with the given id, or nil.
func (l Log) find(tx *bolt.Tx, id string) json.RawMessage {
	seq := l.ids(tx).Get([]byte(id))
	if seq == nil {
		return nil
	}
	return bytes.Clone(l.records(tx).Get(seq))
}

// at returns a copy of a record that an index has named.
func (l Log) at(tx *bolt.Tx, seq uint64) (json.RawMessage, error) {
	record := l.records(tx).Get(numberKey(seq))
	if record == nil {
		return nil, fmt.Errorf("%s lacks record %d: run clearwatch audit", l, seq)
	}
	return bytes.Clone(record), nil
}

// newest returns a copy of the last record that has a term, or nil.
func (l Log) newest(tx *bolt.Tx, term string) json.RawMessage {
	records := l.records(tx)
	seq := atOrBelow(l.terms(tx).Cursor(), term, records.Sequence())
	return bytes.Clone(records.Get(numberKey(seq)))
}

// Len returns how many records a log has.
func (s *Store) Len(l Log) (n uint64, err error) {
	err = s.db.View(func(tx *bolt.Tx) error {
		n = l.records(tx).Sequence()
		return nil
	})
	return n, err
}

// After returns some of the records that follow seq, oldest first, and none at the log's end.
func (s *Store) After(l Log, seq uint64) (records []Record, err error) {
	const maxRecords = 256
	err = s.db.View(func(tx *bolt.Tx) error {
		cursor := l.records(tx).Cursor()
		size := 0
		for key, value := cursor.Seek(numberKey(seq + 1)); key != nil; key, value = cursor.Next() {
			records = append(records, Record{Seq: numberOf(key), JSON: bytes.Clone(value)})
			size += len(value)
			if len(records) >= maxRecords || size >= maxPageBytes {
				break
			}
		}
		return nil
	})
	return records, err
}

func (s *Store) page(l Log, q query) (verdict.Page[json.RawMessage], error) {
	page := verdict.Page[json.RawMessage]{Items: []json.RawMessage{}}
	err := s.db.View(func(tx *bolt.Tx) error {
		size := 0
		for seq := range l.search(tx, q) {
			if len(page.Items) >= q.Limit || size >= maxPageBytes {
				page.Next = strconv.FormatUint(seq+1, 10)
				break
			}
			record, err := l.at(tx, seq)
			if err != nil {
				return err
			}
			page.Items = append(page.Items, record)
			size += len(record)
		}
		return nil
	})
	return page, err
}

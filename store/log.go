package store

import (
	"errors"
	"fmt"
	"strconv"

	json "github.com/go-json-experiment/json/v1"
	bolt "go.etcd.io/bbolt"

	"github.com/clearwatch/clearwatch/store/ledger"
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

var logs = []Log{Verdicts, Alerts}

// Record is one entry of a log.
type Record struct {
	Seq  uint64
	JSON json.RawMessage
}

// records has each record, as the compressor left it, by its seq.
func (l Log) records(tx *bolt.Tx) *bolt.Bucket { return tx.Bucket([]byte(l)) }

// ids has each record's seq, by its id.
func (l Log) ids(tx *bolt.Tx) *bolt.Bucket { return tx.Bucket([]byte(l + ".ids")) }

func (l Log) termsBucket() []byte { return []byte(l + ".index") }

func (l Log) terms(tx *bolt.Tx) termIndex { return termIndex{tx.Bucket(l.termsBucket())} }

// times is an index. Each key is a time in milliseconds and a seq.
func (l Log) times(tx *bolt.Tx) *bolt.Bucket { return tx.Bucket([]byte(l + ".times")) }

// buckets lists those that a log has in every format.
func (l Log) buckets() [][]byte {
	return [][]byte{[]byte(l), []byte(l + ".ids"), []byte(l + ".times")}
}

// append adds a record under the next number.
func (l Log) append(tx Tx, id string, record []byte, entry indexEntry) error {
	ids := l.ids(tx.bolt)
	if ids.Get([]byte(id)) != nil {
		return fmt.Errorf("%s already has %s", l, id)
	}
	seq, err := l.records(tx.bolt).NextSequence()
	if err != nil {
		return err
	}
	ids.FillPercent = ledger.FillPercentFor(id)
	return errors.Join(l.write(tx, seq, record), ids.Put([]byte(id), numberKey(seq)), l.index(tx.bolt, seq, entry))
}

// write compresses a record, and stores it under its seq.
func (l Log) write(tx Tx, seq uint64, record []byte) error {
	if isTimeForDictionary(seq) {
		if err := l.addDictionary(tx, seq); err != nil {
			return err
		}
	}
	stored, err := tx.compressor.compress(tx.bolt, l, record)
	if err != nil {
		return err
	}
	records := l.records(tx.bolt)
	// Keys only grow, so a page never needs room in the middle.
	records.FillPercent = 1
	return records.Put(numberKey(seq), stored)
}

// exists reports whether there is a record under a seq.
func (l Log) exists(tx *bolt.Tx, seq uint64) bool {
	return seq != 0 && l.records(tx).Get(numberKey(seq)) != nil
}

// at returns a copy of a record that an index has named.
func (l Log) at(v View, seq uint64) (json.RawMessage, error) {
	stored := l.records(v.bolt).Get(numberKey(seq))
	if stored == nil {
		return nil, fmt.Errorf("%s lacks record %d: run clearwatch audit", l, seq)
	}
	record, err := v.compressor.expand(v.bolt, stored)
	if err != nil {
		return nil, fmt.Errorf("record %d of %s is damaged (%w): run clearwatch audit", seq, l, err)
	}
	return record, nil
}

// damagedRecord stands for a record that cannot be expanded. It is no JSON, so whoever decodes it gets an error.
const damagedRecord = "the record is damaged"

// lookUp returns a copy of a record, or nil if there is none. A damaged one must never pass for none.
func (l Log) lookUp(v View, seq uint64) json.RawMessage {
	if !l.exists(v.bolt, seq) {
		return nil
	}
	record, err := l.at(v, seq)
	if err != nil {
		return json.RawMessage(damagedRecord)
	}
	return record
}

// find is lookUp for the record with an id.
func (l Log) find(v View, id string) json.RawMessage { return l.lookUp(v, l.seqOf(v.bolt, id)) }

// newest is lookUp for the last record that has a term.
func (l Log) newest(v View, term string) json.RawMessage {
	return l.lookUp(v, l.terms(v.bolt).newest(term))
}

// Len returns how many records have been written to a log, including any that retention has dropped.
func (s *Store) Len(l Log) (n uint64, err error) {
	err = s.db.View(func(tx *bolt.Tx) error {
		n = l.records(tx).Sequence()
		return nil
	})
	return n, err
}

// After returns some of the records that follow seq, oldest first, and none at the log's end. It passes over those that were dropped.
func (s *Store) After(l Log, seq uint64) (records []Record, err error) {
	const maxRecords = 256
	err = s.View(func(view View) error {
		cursor := l.records(view.bolt).Cursor()
		size := 0
		for key, _ := cursor.Seek(numberKey(seq + 1)); key != nil; key, _ = cursor.Next() {
			record := l.lookUp(view, numberOf(key))
			records = append(records, Record{Seq: numberOf(key), JSON: record})
			size += len(record)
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
	err := s.View(func(view View) error {
		size := 0
		for seq := range l.search(view.bolt, q) {
			if len(page.Items) >= q.Limit || size >= maxPageBytes {
				page.Next = strconv.FormatUint(seq+1, 10)
				break
			}
			record, err := l.at(view, seq)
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

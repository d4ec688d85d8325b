package store

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"testing"

	bolt "go.etcd.io/bbolt"
)

func appendRecord(tx Tx, record []byte) error {
	return Alerts.append(tx, rand.Text(), record, indexEntry{at: epoch})
}

// reopened gives a store that has nothing of the file in memory.
func reopened(t *testing.T, s *Store) *Store {
	t.Helper()
	path := s.db.Path()
	must(t, s.Close())
	s, err := OpenExisting(path, identity.DID(), slog.New(slog.DiscardHandler))
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

func allRecords(t *testing.T, s *Store, l Log) (all []Record) {
	t.Helper()
	for last := uint64(0); ; last = all[len(all)-1].Seq {
		records, err := s.After(l, last)
		must(t, err)
		if len(records) == 0 {
			return all
		}
		all = append(all, records...)
	}
}

func TestRecordsComeBackExactly(t *testing.T) {
	noise := make([]byte, 1<<20)
	rand.Read(noise)
	odd := []string{
		`{}`,
		`{"jws":"eyJh.eyJhIjoxfQ.c2ln"}`,
		`{"jws":"eyJh.eyJhIjoxfR.bits are left over"}`,
		"{\"jws\":\"eyJh.eyJhIj\noxfQ.it has a line break\"}",
		`{"jws":"eyJh.eyJhIjoxfQ==.padded"}`,
		`{"jws":"..","note":"no claims"}`,
		`{"jws":"one.dot"}`,
		`{"proof":{"jws":"eyJh.eyJhIjoxfQ.c2ln"},"later":{"jws":"a.é.c"}}`,
		fmt.Sprintf(`{"data":"%x"}`, noise),
	}
	s, _ := filled(t, 0)
	var want []string
	for i := range 70 {
		want = append(want, odd[i%len(odd)])
		must(t, s.Update(func(tx Tx) error { return appendRecord(tx, []byte(want[i])) }))
	}
	got := allRecords(t, reopened(t, s), Alerts)
	if len(got) != len(want) {
		t.Fatalf("%d records, want %d", len(got), len(want))
	}
	for i, record := range got {
		if string(record.JSON) != want[i] {
			t.Errorf("record %d is %.80q, want %.80q", record.Seq, record.JSON, want[i])
		}
	}
}

func TestADictionaryThatWasRolledBackIsNotUsed(t *testing.T) {
	s, _ := filled(t, 0)
	errRefused := errors.New("refused")
	fill := func(text string, outcome error) error {
		return s.Update(func(tx Tx) error {
			for range 20 {
				must(t, appendRecord(tx, bytes.Repeat([]byte(text), 20)))
			}
			return outcome
		})
	}
	if err := fill("this is never committed", errRefused); !errors.Is(err, errRefused) {
		t.Fatal(err)
	}
	must(t, fill("this is committed", nil))
	last := allRecords(t, reopened(t, s), Alerts)[19]
	if !bytes.Equal(last.JSON, bytes.Repeat([]byte("this is committed"), 20)) {
		t.Errorf("the last record is %q", last.JSON)
	}
}

func TestADamagedRecordNeverPassesForNone(t *testing.T) {
	s, _ := filled(t, 40)
	must(t, s.db.Update(func(tx *bolt.Tx) error {
		stored := bytes.Clone(Verdicts.records(tx).Get(numberKey(35)))
		stored[len(stored)-10] ^= 1
		return Verdicts.records(tx).Put(numberKey(35), stored)
	}))
	if _, err := s.Verdict("id-35"); err == nil || errors.Is(err, ErrNotFound) {
		t.Errorf("asking for it gives %v", err)
	}
	must(t, s.View(func(view View) error {
		if view.Verdict("id-35") == nil {
			t.Error("a repeat of its request would be judged anew")
		}
		return nil
	}))
}

func TestADamagedDictionaryIsFoundAtTheStart(t *testing.T) {
	s, _ := filled(t, 20)
	must(t, s.db.Update(func(tx *bolt.Tx) error {
		dictionaries := tx.Bucket(dictionariesBucket)
		id := bytes.Clone(dictionaries.Get([]byte(Verdicts)))
		stored := bytes.Clone(dictionaries.Get(id))
		stored[len(stored)/2] ^= 1
		return dictionaries.Put(id, stored)
	}))
	path := s.db.Path()
	must(t, s.Close())
	if _, err := OpenExisting(path, identity.DID(), slog.Default()); !isLost(err) {
		t.Errorf("opening it gives %v", err)
	}
}

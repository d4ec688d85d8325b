package store

import (
	"fmt"

	"github.com/sourcegraph/conc/iter"

	"github.com/clearwatch/clearwatch/proof"
	"github.com/clearwatch/clearwatch/verdict"
)

// openedRecord is a record of the verdict log, with what the check of its signature has found.
type openedRecord struct {
	key     string
	text    []byte
	verdict *verdict.Verdict // nil if the record is something else
	err     error
}

// openRecordsFrom checks the signatures of the next few records on all cores, and returns the records by their keys.
func openRecordsFrom(view View, first []byte, signer string) map[string]openedRecord {
	records := readRecordsFrom(view, first)
	iter.ForEach(records, func(record *openedRecord) { record.open(signer) })
	byKey := make(map[string]openedRecord, len(records))
	for _, record := range records {
		byKey[record.key] = record
	}
	return byKey
}

// readRecordsFrom copies records out of the file, because only the transaction's own goroutine survives a damaged page.
func readRecordsFrom(view View, first []byte) (records []openedRecord) {
	const (
		maxRecords = 256
		maxBytes   = 4 << 20
	)
	size := 0
	cursor := Verdicts.records(view.bolt).Cursor()
	for key, stored := cursor.Seek(first); key != nil; key, stored = cursor.Next() {
		text, err := view.compressor.expand(view.bolt, stored)
		if err != nil {
			// The audit ends at this record.
			return append(records, openedRecord{key: string(key), err: fmt.Errorf("it is damaged: %w", err)})
		}
		records = append(records, openedRecord{key: string(key), text: text})
		size += len(text)
		if len(records) == maxRecords || size >= maxBytes {
			break
		}
	}
	return records
}

func (r *openedRecord) open(signer string) {
	if r.err != nil {
		return
	}
	doc, err := proof.Open(r.text, proof.Expect{DID: signer})
	r.verdict = doc.Verdict
	r.err = err
}

package ledger

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"time"

	bolt "go.etcd.io/bbolt"
)

// Ledger is the ledger as one transaction of the store sees it, together with the changes that are not applied yet.
//
// A record that cannot be read makes the Ledger fail for good. Its methods go on with empty
// values, so check [Ledger.Err] before acting on what they return.
type Ledger struct {
	// OnApply, if it is set, is told the id of each verdict whose authorisation or review Apply writes.
	OnApply func(verdictID string)

	bucket *bolt.Bucket
	now    time.Time
	// changes is the change set. It has the new value of each key that was written, and nil for each that was deleted.
	changes map[Key][]byte
	pauses  *pauseRecord // nil until it is first read
	err     error
}

// Open starts an empty change set. The Ledger must not outlive the transaction.
func Open(tx *bolt.Tx, now time.Time) *Ledger {
	return &Ledger{bucket: tx.Bucket(Bucket), now: now, changes: map[Key][]byte{}}
}

// Fork returns a Ledger with a copy of the change set, on which an event can be tried and then dropped.
func (l *Ledger) Fork() *Ledger {
	fork := *l
	fork.changes = maps.Clone(l.changes)
	return &fork
}

// Err returns the first failure to read or encode a record.
func (l *Ledger) Err() error {
	return l.err
}

// Changed reports whether Apply has anything to write.
func (l *Ledger) Changed() bool {
	return len(l.changes) > 0
}

// Apply writes the change set, and empties it. After an error, the transaction must be rolled back.
func (l *Ledger) Apply() error {
	if l.err != nil {
		return l.err
	}
	if err := l.saveNumberOfTotals(); err != nil {
		return fmt.Errorf("write the ledger: %w", err)
	}
	for _, key := range slices.Sorted(maps.Keys(l.changes)) {
		if err := l.applyChange(key); err != nil {
			return fmt.Errorf("write the ledger: %w", err)
		}
	}
	clear(l.changes)
	return nil
}

func (l *Ledger) applyChange(key Key) error {
	isAboutVerdict := key.hasPrefix(authorisationsTable.key()) || key.hasPrefix(reviewsTable.key())
	if isAboutVerdict && l.OnApply != nil {
		l.OnApply(string(key[len(authorisationsTable):]))
	}
	if key.hasPrefix(authorisationsTable.key()) {
		// Most of the keys that a verdict adds are ordered by its id.
		l.bucket.FillPercent = FillPercentFor(string(key[len(authorisationsTable):]))
	}
	if l.isDeleted(key) {
		return l.bucket.Delete([]byte(key))
	}
	return l.bucket.Put([]byte(key), l.changes[key])
}

// noteDamage keeps the first error for Err, and ignores nil.
func (l *Ledger) noteDamage(err error) {
	if err != nil && l.err == nil {
		l.err = fmt.Errorf("a record of the ledger is damaged: %w", err)
	}
}

// get decodes a record, and reports whether there is one. Once the Ledger has failed, it always reports false.
func (l *Ledger) get(key Key, into any) bool {
	value, isChanged := l.changes[key]
	if !isChanged {
		value = l.bucket.Get([]byte(key))
	}
	if value == nil {
		return false
	}
	l.noteDamage(decode(key, value, into))
	return l.err == nil
}

func (l *Ledger) put(key Key, record any) {
	value, err := encode(key, record)
	l.noteDamage(err)
	l.changes[key] = value
}

// putIndexKey writes a key of an index. Its value is empty but not nil, since nil would delete it.
func (l *Ledger) putIndexKey(key Key) {
	l.changes[key] = []byte{}
}

func (l *Ledger) delete(key Key) {
	l.changes[key] = nil
}

func (l *Ledger) isDeleted(key Key) bool {
	value, isChanged := l.changes[key]
	return isChanged && value == nil
}

// keys yields the keys with a prefix, in order, as they will be once the change set is applied.
// The loop may change the ledger: it skips a key that it has deleted, and does not meet a new key that it has added.
func (l *Ledger) keys(prefix Key) iter.Seq[Key] {
	return l.keysFrom(prefix, prefix)
}

// keysFrom is like keys, but leaves out those that sort before first.
func (l *Ledger) keysFrom(prefix, first Key) iter.Seq[Key] {
	return func(yield func(Key) bool) {
		// This merges two sorted lists, the changed keys and the stored ones. A key that is in both comes once.
		changed := l.changedKeys(prefix, first)
		cursor := l.bucket.Cursor()
		stored, _ := cursor.Seek([]byte(first))
		for {
			key := Key(stored)
			hasStored := key.hasPrefix(prefix)
			changedComesNext := len(changed) > 0 && (!hasStored || changed[0] <= key)
			if changedComesNext {
				key = changed[0]
				changed = changed[1:]
			} else if !hasStored {
				return
			}
			if key == Key(stored) {
				stored, _ = cursor.Next()
			}
			if !l.isDeleted(key) && !yield(key) {
				return
			}
		}
	}
}

// changedKeys returns, in order, the keys of the change set that have a prefix and do not sort before first.
func (l *Ledger) changedKeys(prefix, first Key) []Key {
	var changed []Key
	for key := range l.changes {
		if key >= first && key.hasPrefix(prefix) {
			changed = append(changed, key)
		}
	}
	slices.Sort(changed)
	return changed
}

// Package ledger is the one owner of authorisations and budgets.
//
// An [Authorisation] is what a verdict allows. It has a [State], which only the ledger's events
// change, and [Authorisation.Usable] says for every interface whether it may still be used.
//
// A [Reservation] holds the worst that a signature allows against budgets, for as long as the
// signature can be used. It ends when the chain shows that it cannot: [Ledger.Mine] puts what
// really left in its place, and [Ledger.Observe] ends one that is dead. What left counts for a [Day].
//
// The events are [Ledger.Authorise], [Ledger.Send], [Ledger.Mine], [Ledger.Reorganise],
// [Ledger.Observe], [Ledger.Supersede] and [Ledger.Revoke]. None of them writes to the store.
// They gather in a change set, which later reads see, and which [Ledger.Apply] writes whole. So a
// caller can try an event, look at the budgets, and drop it.
//
// The ledger does not know the policy. It says how much is counted, and the rules say whether that is too much.
package ledger

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	bolt "go.etcd.io/bbolt"
)

// Day is how long what has left counts against its budget.
const Day = 24 * time.Hour

// Bucket is the part of the store that the ledger keeps.
var Bucket = []byte("ledger")

// Each table is a prefix of keys in the bucket. They are part of the file format.
const (
	authorisationsTable = "a" // verdict id: Authorisation
	digestsTable        = "d" // digest, time backwards, verdict id
	reservationsTable   = "r" // chain, name: Reservation
	membersTable        = "m" // the key of a reservation, 0, verdict id
	looksTable          = "l" // chain, account, time, the key of a reservation
	budgetsTable        = "b" // budget: Description
	totalsTable         = "t" // budget, kind, party: total
	spentTable          = "s" // budget, time, the key of an entry, number: Hold
	entriesTable        = "e" // chain, block, name: entry
	gapsTable           = "g" // chain, account, and "coin" for a gap in the coin alone: a block's number
	claimsTable         = "c" // budget, party, name: Claim
)

// Ledger is the ledger as one transaction of the store sees it, together with the changes that are not applied yet.
//
// A record that cannot be read makes the Ledger fail for good. Its methods go on with empty
// values, so check [Ledger.Err] before acting on what they return.
type Ledger struct {
	bucket  *bolt.Bucket
	now     time.Time
	changes map[string][]byte // nil for a key that is deleted
	err     error
}

// Open starts an empty change set. The Ledger must not outlive the transaction.
func Open(tx *bolt.Tx, now time.Time) *Ledger {
	return &Ledger{bucket: tx.Bucket(Bucket), now: now, changes: map[string][]byte{}}
}

// Err returns the first failure to read or encode a record.
func (l *Ledger) Err() error { return l.err }

// Changed reports whether Apply has anything to write.
func (l *Ledger) Changed() bool { return len(l.changes) > 0 }

// Apply writes the change set, and empties it. After an error, the transaction must be rolled back.
func (l *Ledger) Apply() error {
	if l.err != nil {
		return l.err
	}
	if err := l.countTotals(); err != nil {
		return fmt.Errorf("write the ledger: %w", err)
	}
	for _, key := range slices.Sorted(maps.Keys(l.changes)) {
		var err error
		if value := l.changes[key]; value == nil {
			err = l.bucket.Delete([]byte(key))
		} else {
			err = l.bucket.Put([]byte(key), value)
		}
		if err != nil {
			return fmt.Errorf("write the ledger: %w", err)
		}
	}
	clear(l.changes)
	return nil
}

func (l *Ledger) fail(err error) {
	if err != nil && l.err == nil {
		l.err = fmt.Errorf("a record of the ledger is damaged: %w", err)
	}
}

// get decodes a record, and reports whether there is one.
func (l *Ledger) get(key string, into any) bool {
	value, changed := l.changes[key]
	if !changed {
		value = l.bucket.Get([]byte(key))
	}
	if value == nil {
		return false
	}
	l.fail(verifyChecksum(key, value))
	l.fail(json.Unmarshal(value, into))
	return l.err == nil
}

func (l *Ledger) put(key string, record any) {
	value, err := json.Marshal(record)
	l.fail(err)
	l.changes[key] = withChecksum(key, value)
}

// mark adds a key to an index.
func (l *Ledger) mark(key string) { l.changes[key] = []byte{} }

func (l *Ledger) delete(key string) { l.changes[key] = nil }

// keys yields the keys with a prefix, in order. The loop may change the ledger.
func (l *Ledger) keys(prefix string) iter.Seq[string] { return l.keysFrom(prefix, prefix) }

// keysFrom leaves out the keys before first.
func (l *Ledger) keysFrom(prefix, first string) iter.Seq[string] {
	return func(yield func(string) bool) {
		var changed []string
		for key := range l.changes {
			if key >= first && strings.HasPrefix(key, prefix) {
				changed = append(changed, key)
			}
		}
		slices.Sort(changed)
		cursor := l.bucket.Cursor()
		stored, _ := cursor.Seek([]byte(first))
		for {
			key := string(stored)
			hasStored := strings.HasPrefix(key, prefix)
			switch {
			case len(changed) > 0 && (!hasStored || changed[0] <= key):
				key, changed = changed[0], changed[1:]
			case !hasStored:
				return
			}
			if key == string(stored) {
				stored, _ = cursor.Next()
			}
			value, isChanged := l.changes[key]
			isDeleted := isChanged && value == nil
			if !isDeleted && !yield(key) {
				return
			}
		}
	}
}

// numberKey sorts as its number does.
func numberKey(n uint64) string { return string(binary.BigEndian.AppendUint64(nil, n)) }

func timeKey(t time.Time) string { return numberKey(uint64(max(t.UnixMilli(), 0))) }

const numberKeySize = 8

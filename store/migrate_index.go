package store

import (
	"bytes"
	"errors"
	"log/slog"

	bolt "go.etcd.io/bbolt"
)

// Before format 4, a log's terms had a bucket in which each key was a term as text, a zero byte and a seq.

// reindexingKey, in the meta bucket, has a migrationPlace among reindexingSteps.
var reindexingKey = []byte("reindexing")

// reindexingSteps come before all other steps, even those of a migration that an earlier release began, since these use the index.
var reindexingSteps = []migrationStep{moveTerms(Verdicts), moveTerms(Alerts)}

func (l Log) oldTermsBucket() []byte { return []byte(l + ".terms") }

// hasOldTerm reports whether any record has a term, in a store that has not been reindexed.
func (l Log) hasOldTerm(tx *bolt.Tx, term string) bool {
	prefix := append([]byte(term), 0)
	key, _ := tx.Bucket(l.oldTermsBucket()).Cursor().Seek(prefix)
	return bytes.HasPrefix(key, prefix)
}

// moveTerms makes the step that empties a log's old index into its new one.
func moveTerms(l Log) migrationStep {
	runPart := func(tx Tx, alreadyDone uint64, _ *slog.Logger) (done, total uint64, _ error) {
		const termsPerPart = 8 * recordsPerPart
		old := tx.bolt.Bucket(l.oldTermsBucket())
		// To count the keys reads them all, so the count is kept as the bucket's sequence.
		if alreadyDone == 0 {
			if err := old.SetSequence(uint64(old.Stats().KeyN)); err != nil {
				return 0, 0, err
			}
		}
		var keys [][]byte
		cursor := old.Cursor()
		for key, _ := cursor.First(); key != nil && len(keys) < termsPerPart; key, _ = cursor.Next() {
			keys = append(keys, bytes.Clone(key))
		}
		for _, key := range keys {
			if err := errors.Join(l.terms(tx.bolt).addOld(key), old.Delete(key)); err != nil {
				return 0, 0, err
			}
		}
		done = alreadyDone + uint64(len(keys))
		if len(keys) < termsPerPart {
			return done, done, tx.bolt.DeleteBucket(l.oldTermsBucket())
		}
		// The step must not count as done while the old bucket is there.
		return done, max(old.Sequence(), done+1), nil
	}
	return migrationStep{name: "index of " + string(l), runPart: runPart}
}

// addOld leaves out a key that is too short to be one. If that is damage, an audit finds the term missing.
func (x termIndex) addOld(key []byte) error {
	termEnd := len(key) - len(numberKey(0)) - 1
	if termEnd < 1 {
		return nil
	}
	return x.add(numberOf(key[termEnd+1:]), string(key[:termEnd]))
}

package store

import (
	"bytes"
	"iter"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"
	bolt "go.etcd.io/bbolt"

	"github.com/clearwatch/clearwatch/verdict"
)

// indexEntry is what a record can be found by.
type indexEntry struct {
	terms []string
	at    time.Time
}

// query selects the records that have all its terms.
type query struct {
	terms []string
	// without is a term that they must not have, or "".
	without string
	// among, unless it is empty, leaves out the records that are about none of these wallets.
	among []common.Address
	// within, unless it is nil, has in order the only seqs that can be selected.
	within       []uint64
	since, until time.Time
	verdict.Paging
}

func timeKey(t time.Time) []byte { return numberKey(uint64(max(t.UnixMilli(), 0))) }

func (l Log) index(tx *bolt.Tx, seq uint64, entry indexEntry) error {
	if err := l.terms(tx).add(seq, entry.terms...); err != nil {
		return err
	}
	times := l.times(tx)
	// If the clock steps back, the record is filed under the latest time so far.
	// That keeps time and seq in one order, so a time range is a range of seqs.
	at := timeKey(entry.at)
	if last, _ := times.Cursor().Last(); bytes.Compare(last, at) > 0 {
		at = last[:len(at)]
	}
	times.FillPercent = 1
	return times.Put(slices.Concat(at, numberKey(seq)), nil)
}

// removeTime takes a record out of the index of times. It is under its own time, or a later one if the clock had stepped back.
func (l Log) removeTime(tx *bolt.Tx, seq uint64, at time.Time) error {
	times := l.times(tx)
	cursor := times.Cursor()
	start := timeKey(at)
	key, _ := cursor.Seek(slices.Concat(start, numberKey(seq)))
	for key != nil && numberOf(key[len(start):]) < seq {
		// If it has this key's time, one seek finds it. Otherwise the seek goes on to the next time.
		key, _ = cursor.Seek(slices.Concat(key[:len(start)], numberKey(seq)))
	}
	if key == nil || numberOf(key[len(start):]) != seq {
		return nil
	}
	times.FillPercent = 1
	return times.Delete(key)
}

// firstAt returns the first seq at or after a time, or the next to be used.
func (l Log) firstAt(tx *bolt.Tx, t time.Time) uint64 {
	// The index has whole milliseconds, so the time is rounded up.
	at := timeKey(t.Add(time.Millisecond - 1))
	if k, _ := l.times(tx).Cursor().Seek(at); k != nil {
		return numberOf(k[len(at):])
	}
	return l.records(tx).Sequence() + 1
}

// search yields the matching seqs, newest first.
func (l Log) search(tx *bolt.Tx, q query) iter.Seq[uint64] {
	low := uint64(1)
	high := l.records(tx).Sequence()
	if !q.since.IsZero() {
		low = l.firstAt(tx, q.since)
	}
	if !q.until.IsZero() {
		high = l.firstAt(tx, q.until) - 1
	}
	if q.Before > 0 {
		high = min(high, q.Before-1)
	}
	wallets := walletTerms(q.among)
	index := l.terms(tx)
	records := l.records(tx).Cursor()
	return func(yield func(uint64) bool) {
		// Each term in turn pulls the candidate down to its own next record, so
		// a rare term skips all that a common one holds in between.
		for seq := high; seq >= low; {
			candidate := seq
			seq = q.pullDown(index, wallets, seq)
			if seq == candidate {
				seq = storedAtOrBelow(records, seq)
			}
			if seq == candidate {
				isLeftOut := q.without != "" && index.has(seq, q.without)
				if !isLeftOut && !yield(seq) {
					return
				}
				seq--
			}
		}
	}
}

// pullDown returns seq if the query's terms, wallets and seqs all have it. Otherwise it returns the next that is worth trying.
func (q query) pullDown(index termIndex, wallets []string, seq uint64) uint64 {
	if q.within != nil {
		above, _ := slices.BinarySearch(q.within, seq+1)
		if above == 0 {
			return 0
		}
		seq = q.within[above-1]
	}
	for _, term := range q.terms {
		seq = index.atOrBelow(term, seq)
	}
	if len(wallets) > 0 {
		seq = index.anyAtOrBelow(wallets, seq)
	}
	return seq
}

func walletTerms(wallets []common.Address) (terms []string) {
	for _, wallet := range wallets {
		terms = append(terms, filterTerms(verdict.Filter{Wallet: &wallet})...)
	}
	return terms
}

// storedAtOrBelow returns the highest seq up to limit whose record has not been dropped, or zero.
func storedAtOrBelow(records *bolt.Cursor, limit uint64) uint64 {
	key, _ := seekAtOrBefore(records, numberKey(limit))
	if key == nil {
		return 0
	}
	return numberOf(key)
}

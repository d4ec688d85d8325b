package store

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/crypto"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/store/ledger"
	"github.com/clearwatch/clearwatch/verdict"
)

// The queue has the reviews that the operator can still decide. Repeats of one request share an entry, and one decision ends it,
// so it cannot be approved twice. An entry lapses once nobody has asked about it or waited for it for ledger.ReviewLifetime.

var (
	// queueBucket has each entry, by its LastAt and its number. So those that have lapsed come first, and no reader meets them.
	queueBucket = []byte("queue")
	// queuedBucket has the key of each review's entry, by the review's seq.
	queuedBucket = []byte("queue.reviews")
)

// maxRepeats is the most reviews in one entry. The one that was wanted longest ago lapses to make room.
const maxRepeats = 16

// entry is one request in the queue.
type entry struct {
	// Number is the seq of the review that opened the entry.
	Number uint64 `json:"number"`
	// Reviews has the seqs of its reviews, the one that was last asked about or waited for coming first.
	Reviews []uint64  `json:"reviews"`
	Asked   int       `json:"asked"`
	FirstAt time.Time `json:"firstAt"`
	LastAt  time.Time `json:"lastAt"`
}

func (e *entry) key() []byte { return slices.Concat(timeKey(e.LastAt), numberKey(e.Number)) }

// firstLiveKey sorts after the key of every entry that has lapsed, and before that of any other.
func firstLiveKey(now time.Time) []byte {
	return timeKey(now.Add(time.Millisecond - ledger.ReviewLifetime))
}

func (e *entry) described() *verdict.QueueEntry {
	if e == nil {
		return nil
	}
	return &verdict.QueueEntry{Asked: e.Asked, FirstAt: e.FirstAt, LastAt: e.LastAt, LapsesAt: e.LastAt.Add(ledger.ReviewLifetime)}
}

func (e *entry) without(seq uint64) []uint64 {
	return slices.DeleteFunc(slices.Clone(e.Reviews), func(other uint64) bool { return other == seq })
}

// entryOf returns the entry in which a review waits, or nil.
func (v View) entryOf(seq uint64, now time.Time) (*entry, error) {
	key := v.bolt.Bucket(queuedBucket).Get(numberKey(seq))
	if key == nil || bytes.Compare(key, firstLiveKey(now)) < 0 {
		return nil, nil
	}
	return get[*entry](v.bolt.Bucket(queueBucket), key)
}

// waitingReviews returns, in order, the seqs of the first few reviews of each entry. It is never nil.
func (v View) waitingReviews(now time.Time, perEntry int) ([]uint64, error) {
	seqs := []uint64{}
	cursor := v.bolt.Bucket(queueBucket).Cursor()
	for key, stored := cursor.Seek(firstLiveKey(now)); key != nil; key, stored = cursor.Next() {
		var waiting struct {
			Reviews []uint64 `json:"reviews"`
		}
		if err := json.Unmarshal(stored, &waiting); err != nil {
			return nil, err
		}
		seqs = append(seqs, waiting.Reviews[:min(perEntry, len(waiting.Reviews))]...)
	}
	slices.Sort(seqs)
	return seqs, nil
}

// Repeats returns the other reviews that wait in the entry of a review.
func (v View) Repeats(reviewID string, now time.Time) (repeats []json.RawMessage, _ error) {
	seq := Verdicts.seqOf(v.bolt, reviewID)
	e, err := v.entryOf(seq, now)
	if e == nil {
		return nil, err
	}
	for _, other := range e.without(seq) {
		sealed, err := Verdicts.at(v, other)
		if err != nil {
			return nil, err
		}
		repeats = append(repeats, sealed)
	}
	return repeats, nil
}

// UpdateQueue keeps the queue in step with a stored verdict that has just been given as an answer, for the first time or again.
func (tx Tx) UpdateQueue(v *verdict.Verdict, now time.Time) error {
	firstLive, _ := tx.bolt.Bucket(queueBucket).Cursor().Seek(firstLiveKey(now))
	if v.DryRun || firstLive == nil && !v.AsksOperator() {
		return nil
	}
	terms := tx.requestTerms(v, now)
	superseded := Verdicts.seqOf(tx.bolt, v.Supersedes)
	old, err := tx.entryOfRequest([]uint64{v.Seq, superseded}, terms, now)
	if err != nil {
		return err
	}
	switch {
	case v.AsksOperator() && tx.Successor(v.ID) == nil && !tx.WasSent(v.ID):
		joined := entry{Number: v.Seq, FirstAt: now}
		if old != nil {
			joined = *old
			joined.Reviews = old.without(superseded)
		}
		if old == nil || v.Source == verdict.Intent || v.Source == verdict.ByGate {
			joined.Asked++
		}
		return errors.Join(Verdicts.terms(tx.bolt).add(v.Seq, terms...), tx.putFirst(old, joined, v.Seq, now))
	case old == nil || v.AsksOperator():
		return nil
	case v.Authorises || v.Source == verdict.ByOperator:
		// The request has its answer, and to approve a repeat of it would allow it a second time.
		return tx.removeEntry(old)
	default:
		return tx.removeReview(superseded, now)
	}
}

// requestTerms returns the terms that the repeats of a verdict's request share. Their spelling is part of the file format.
// They have the same digest or, if their sender builds them anew, the same outline.
func (v View) requestTerms(asked *verdict.Verdict, now time.Time) []string {
	term := func(request string) string {
		return fmt.Sprintf("request:%x", crypto.Keccak256(fmt.Appendln(nil, asked.ChainID, asked.Wallet, asked.Agent, request)))
	}
	terms := []string{term(asked.Digest.Hex())}
	if review := v.Ledger(now).Review(asked.ID); review != nil && review.State == ledger.ReviewOpen {
		terms = append(terms, term(review.Terms.Essence()))
	}
	return terms
}

// entryOfRequest returns the entry of the first of some reviews that waits, or else that of the newest review with one of the terms.
func (v View) entryOfRequest(seqs []uint64, terms []string, now time.Time) (*entry, error) {
	for _, term := range terms {
		seqs = append(seqs, Verdicts.terms(v.bolt).newest(term))
	}
	for _, seq := range seqs {
		if e, err := v.entryOf(seq, now); e != nil || err != nil {
			return e, err
		}
	}
	return nil, nil
}

// NoteWaiting notes that somebody waits for the outcome of a review, so that it does not lapse and stands for its entry.
func (s *Store) NoteWaiting(reviewID string, now time.Time) error {
	// An agent waits again as soon as a wait ends, which must not cost a commit each time.
	const precision = time.Minute
	errUnchanged := errors.New("nothing has changed")
	err := s.Update(func(tx Tx) error {
		seq := Verdicts.seqOf(tx.bolt, reviewID)
		e, err := tx.entryOf(seq, now)
		if err != nil {
			return err
		}
		if e == nil || e.Reviews[0] == seq && now.Sub(e.LastAt) < precision {
			return errUnchanged
		}
		return tx.putFirst(e, *e, seq, now)
	})
	if errors.Is(err, errUnchanged) {
		return nil
	}
	return err
}

// putFirst replaces an entry, which may be nil, by one in which a review comes first.
func (tx Tx) putFirst(old *entry, e entry, seq uint64, now time.Time) error {
	e.Reviews = slices.Insert(e.without(seq), 0, seq)
	e.Reviews = e.Reviews[:min(len(e.Reviews), maxRepeats)]
	e.LastAt = now
	if err := errors.Join(tx.removeEntry(old), tx.pruneQueue(now)); err != nil {
		return err
	}
	return tx.putEntry(&e)
}

func (tx Tx) putEntry(e *entry) error {
	if len(e.Reviews) == 0 {
		return nil
	}
	for _, seq := range e.Reviews {
		if err := tx.bolt.Bucket(queuedBucket).Put(numberKey(seq), e.key()); err != nil {
			return err
		}
	}
	return put(tx.bolt.Bucket(queueBucket), e.key(), e)
}

func (tx Tx) removeEntry(e *entry) error {
	if e == nil {
		return nil
	}
	queued := tx.bolt.Bucket(queuedBucket)
	for _, seq := range e.Reviews {
		// A review of an entry that has lapsed may have been asked about again, and so be in another by now.
		if !bytes.Equal(queued.Get(numberKey(seq)), e.key()) {
			continue
		}
		if err := queued.Delete(numberKey(seq)); err != nil {
			return err
		}
	}
	return tx.bolt.Bucket(queueBucket).Delete(e.key())
}

// removeReview takes one review out of the queue, and leaves its repeats there.
func (tx Tx) removeReview(seq uint64, now time.Time) error {
	old, err := tx.entryOf(seq, now)
	if old == nil {
		return err
	}
	rest := *old
	rest.Reviews = old.without(seq)
	return errors.Join(tx.removeEntry(old), tx.putEntry(&rest))
}

// LapseReviews takes some reviews out of the queue, because what they are about has been withdrawn.
func (s *Store) LapseReviews(reviewIDs []string, now time.Time) error {
	return s.Update(func(tx Tx) (err error) {
		for _, id := range reviewIDs {
			err = errors.Join(err, tx.removeReview(Verdicts.seqOf(tx.bolt, id), now))
		}
		return err
	})
}

// pruneQueue drops a few entries that have lapsed. Each new entry drops more than one, so the old ones go faster than new ones come.
func (tx Tx) pruneQueue(now time.Time) error {
	const maxDropped = 2
	queue := tx.bolt.Bucket(queueBucket)
	for range maxDropped {
		key, _ := queue.Cursor().First()
		if key == nil || bytes.Compare(key, firstLiveKey(now)) >= 0 {
			return nil
		}
		oldest, err := get[*entry](queue, key)
		if err := errors.Join(err, tx.removeEntry(oldest)); err != nil {
			return err
		}
	}
	return nil
}

// removeSent ends the entry of a review whose request has been sent in spite of it.
func (tx Tx) removeSent(reviewID string) error {
	e, err := tx.entryOf(Verdicts.seqOf(tx.bolt, reviewID), time.Time{})
	return errors.Join(err, tx.removeEntry(e))
}

// nonceTerm finds the reviews that can be carried out only under a nonce. Its spelling is part of the file format.
func nonceTerm(chainID uint64, nonce chain.Nonce) string {
	return fmt.Sprintf("nonce:%x", crypto.Keccak256(fmt.Appendln(nil, chainID, nonce.Kind, nonce.Account, nonce.Contract, nonce.Value)))
}

// TieReviewToNonce has a review lapse once a nonce is used.
func (tx Tx) TieReviewToNonce(review *verdict.Verdict, nonce chain.Nonce) error {
	return Verdicts.terms(tx.bolt).add(review.Seq, nonceTerm(review.ChainID, nonce))
}

// LapseReviewsOf takes out of the queue the reviews that are tied to a nonce which has been used.
func (tx Tx) LapseReviewsOf(chainID uint64, nonce chain.Nonce, now time.Time) error {
	for _, seq := range slices.Collect(Verdicts.search(tx.bolt, query{terms: []string{nonceTerm(chainID, nonce)}})) {
		if err := tx.removeReview(seq, now); err != nil {
			return err
		}
	}
	return nil
}

// Package store keeps verdicts, alerts and the [ledger] in one bbolt file.
//
// Verdicts and alerts are append-only logs. A record is compressed, is served as the very bytes
// that were written, and is on disk when Update returns. Queries walk indexes, so their
// cost follows the size of the page and not of the log.
//
// Only [Store.Prune] takes verdicts out, and it leaves a signed checkpoint in their place.
package store

import (
	"errors"
	"sync"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/clearwatch/clearwatch/proof"
	"github.com/clearwatch/clearwatch/store/ledger"
)

// releasePagesEvery is the number of commits between calls of releasePages.
const releasePagesEvery = 256

// Errors that callers tell apart.
var (
	ErrNotFound    = errors.New("not found")
	ErrSettled     = errors.New("a later verdict has already settled it")
	ErrNotOpen     = errors.New("it is not open for review")
	ErrNewerFormat = errors.New("it was written by a newer clearwatch")
)

// Store is an open store. It is safe for concurrent use.
type Store struct {
	db          *database
	compressor  *compressor
	alertSigner *proof.Identity
	// pruning keeps verdicts from being dropped under an audit, which takes many transactions.
	pruning sync.RWMutex

	mu      sync.Mutex
	changed chan struct{}
	// failure and failedAt describe the last commit that failed.
	failure  error
	failedAt time.Time
}

// Close waits for transactions to end, and closes the file.
func (s *Store) Close() error { return s.db.Close() }

// View is a transaction as far as it reads.
type View struct {
	bolt       *bolt.Tx
	compressor *compressor
	// touched has the ids of the verdicts whose state a write transaction may have changed.
	touched map[string]bool
}

// Tx is a write transaction.
type Tx struct {
	View
	alertSigner *proof.Identity
	// headBefore is the seq of the last verdict that an earlier transaction wrote.
	headBefore uint64
}

// Ledger starts a change set on the ledger. Only that of a Tx can be applied.
func (v View) Ledger(now time.Time) *ledger.Ledger {
	book := ledger.Open(v.bolt, now)
	book.OnApply = v.touch
	return book
}

// View gives read the store as of one commit.
func (s *Store) View(read func(View) error) error {
	return s.db.View(func(tx *bolt.Tx) error { return read(View{bolt: tx, compressor: s.compressor}) })
}

// UpdateLedger commits the events that change gives the ledger, unless it fails.
func (s *Store) UpdateLedger(now time.Time, change func(*ledger.Ledger) error) error {
	errUnchanged := errors.New("nothing has changed")
	err := s.Update(func(tx Tx) error {
		book := tx.Ledger(now)
		if err := change(book); err != nil {
			return err
		}
		if book.Err() == nil && !book.Changed() {
			// The error rolls the transaction back, because even an empty commit would sync the disk.
			return errUnchanged
		}
		return book.Apply()
	})
	if errors.Is(err, errUnchanged) {
		return nil
	}
	return err
}

// Update commits all that write does, or none of it.
func (s *Store) Update(write func(Tx) error) error {
	// An error of write's own is no failure of the store, so it is kept apart from that of the commit.
	var writeErr error
	err := s.db.Update(func(tx *bolt.Tx) error {
		if tx.ID()%releasePagesEvery == 0 {
			releasePages(tx)
		}
		writing := Tx{View: View{bolt: tx, compressor: s.compressor, touched: map[string]bool{}}, alertSigner: s.alertSigner}
		writing.headBefore, _ = writing.Head()
		writeErr = write(writing)
		if writeErr == nil {
			writeErr = writing.indexTouched()
		}
		return writeErr
	})
	if writeErr != nil {
		return writeErr
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil {
		s.failure = err
		s.failedAt = time.Now()
		return err
	}
	close(s.changed)
	s.changed = make(chan struct{})
	return nil
}

// Changed returns a channel that closes at the next commit. Take it before
// reading, or a commit between the two would go unnoticed.
func (s *Store) Changed() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.changed
}

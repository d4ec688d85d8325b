// Package store keeps verdicts, alerts and the ledger of budgets in one bbolt file.
//
// Verdicts and alerts are append-only logs. A record is kept and served as the bytes that were
// written, and is on disk when Update returns. Queries walk indexes, so their
// cost follows the size of the page and not of the log.
package store

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// Format is the version of the file's layout. A release that changes the layout
// raises it, and migrates every earlier one.
const Format = 1

// shedEvery is a number of commits.
const shedEvery = 256

// Errors that callers tell apart.
var (
	ErrNotFound    = errors.New("not found")
	ErrSettled     = errors.New("a later verdict has already settled it")
	ErrNewerFormat = errors.New("it was written by a newer clearwatch")
)

var (
	metaBucket = []byte("meta")
	formatKey  = []byte("format")
	signerKey  = []byte("signer")
	headKey    = []byte("head") // the responseHash of the newest verdict
)

// Store is an open store. It is safe for concurrent use.
type Store struct {
	db *bolt.DB

	mu       sync.Mutex
	changed  chan struct{}
	failure  error // of the last commit that failed
	failedAt time.Time
}

// Open opens the store of the given signer, and makes it if there is none.
func Open(path, signer string) (*Store, error) {
	db, err := bolt.Open(path, 0o600, &bolt.Options{Timeout: 2 * time.Second, FreelistType: bolt.FreelistMapType})
	if errors.Is(err, bolterrors.ErrTimeout) {
		return nil, fmt.Errorf("open store %s: %w: another process holds its lock", path, err)
	}
	if err != nil {
		return nil, fmt.Errorf("open store %s: %w", path, err)
	}
	if err := prepare(db, signer); err != nil {
		return nil, errors.Join(fmt.Errorf("open store %s: %w", path, err), db.Close())
	}
	return &Store{db: db, changed: make(chan struct{})}, nil
}

// prepare writes to the file only if it lacks something, and is not refused.
func prepare(db *bolt.DB, signer string) error {
	var (
		isNew   bool
		missing [][]byte
	)
	err := db.View(func(tx *bolt.Tx) error {
		missing = slices.Concat(ledgerBuckets, sentBuckets, [][]byte{metaBucket, cursorsBucket, reliancesBucket, includesBucket, tasksBucket})
		missing = slices.DeleteFunc(missing, func(name []byte) bool { return tx.Bucket(name) != nil })
		if first, _ := tx.Cursor().First(); first == nil {
			isNew = true
			return nil
		}
		return checkMeta(tx.Bucket(metaBucket), signer)
	})
	if err != nil || len(missing) == 0 {
		return err
	}
	return db.Update(func(tx *bolt.Tx) error {
		for _, name := range missing {
			if _, err := tx.CreateBucket(name); err != nil {
				return err
			}
		}
		if !isNew {
			return nil
		}
		meta := tx.Bucket(metaBucket)
		return errors.Join(
			meta.Put(formatKey, []byte(strconv.Itoa(Format))), meta.Put(signerKey, []byte(signer)),
			Verdicts.create(tx), Alerts.create(tx))
	})
}

func checkMeta(meta *bolt.Bucket, signer string) error {
	if meta == nil {
		return errors.New("it is not a clearwatch store")
	}
	switch format, err := strconv.Atoi(string(meta.Get(formatKey))); {
	case err != nil || format < 1:
		return errors.New("it is not a clearwatch store")
	case format > Format:
		return fmt.Errorf("%w (format %d; this one reads up to %d): upgrade clearwatch", ErrNewerFormat, format, Format)
	}
	if stored := string(meta.Get(signerKey)); stored != signer {
		return fmt.Errorf("its verdicts were signed by %s, but the identity key is that of %s: restore the original key", stored, signer)
	}
	return nil
}

// Close waits for transactions to end, and closes the file.
func (s *Store) Close() error { return s.db.Close() }

// Tx is a write transaction.
type Tx struct{ bolt *bolt.Tx }

// Update commits all that write does, or none of it.
func (s *Store) Update(write func(Tx) error) error {
	var refusal error
	err := s.db.Update(func(tx *bolt.Tx) error {
		if tx.ID()%shedEvery == 0 {
			shed(tx)
		}
		refusal = write(Tx{tx})
		return refusal
	})
	if refusal != nil {
		return refusal
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil {
		s.failure, s.failedAt = err, time.Now()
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

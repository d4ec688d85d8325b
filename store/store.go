// Package store keeps verdicts, alerts and the [ledger] in one bbolt file.
//
// Verdicts and alerts are append-only logs. A record is kept and served as the bytes that were
// written, and is on disk when Update returns. Queries walk indexes, so their
// cost follows the size of the page and not of the log.
package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"sync"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/clearwatch/clearwatch/internal/newfile"
	"github.com/clearwatch/clearwatch/proof"
	"github.com/clearwatch/clearwatch/store/ledger"
)

// Format is the version of the file's layout. A release that changes the layout
// raises it, and migrates every earlier one.
const Format = 2

// lockPatience is how long an open waits for another process to close the file.
const lockPatience = 2 * time.Second

// roomToGrow is address space, not memory or disk. A commit that outgrows the file's mapping
// has to wait for every reader, and a backup or an audit reads for long.
const roomToGrow = 64 << 30

// shedEvery is a number of commits.
const shedEvery = 256

// Errors that callers tell apart.
var (
	ErrNotFound    = errors.New("not found")
	ErrSettled     = errors.New("a later verdict has already settled it")
	ErrNewerFormat = errors.New("it was written by a newer clearwatch")
)

var errNotStore = errors.New("it is not a clearwatch store")

var (
	metaBucket = []byte("meta")
	formatKey  = []byte("format")
	signerKey  = []byte("signer")
	headKey    = []byte("head") // the responseHash of the newest verdict
)

// Store is an open store. It is safe for concurrent use.
type Store struct {
	db          *database
	alertSigner *proof.Identity

	mu       sync.Mutex
	changed  chan struct{}
	failure  error // of the last commit that failed
	failedAt time.Time
}

// Open opens the store of the given signer, and makes it if there is none.
func Open(path, signer string) (*Store, error) {
	if err := Create(path, signer); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	return OpenExisting(path, signer)
}

// Create makes an empty store, whole or not at all. If path is taken, the error is fs.ErrExist.
func Create(path, signer string) error {
	return newfile.Write(path, func(file *os.File) error {
		s, err := open(file.Name(), signer)
		if err != nil {
			return err
		}
		return s.Close()
	})
}

// OpenExisting opens the store of the given signer. For one that is missing or damaged it returns a *LostError, and writes nothing.
func OpenExisting(path, signer string) (*Store, error) {
	if _, err := Inspect(path, signer, lockPatience); err != nil {
		return nil, err
	}
	return open(path, signer)
}

func open(path, signer string) (*Store, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	options := &bolt.Options{Timeout: lockPatience, FreelistType: bolt.FreelistMapType, InitialMmapSize: int(info.Size()) + roomToGrow}
	file, err := bolt.Open(path, 0o600, options)
	if errors.Is(err, syscall.ENOMEM) { // The process has a limit on its address space.
		options.InitialMmapSize = 0
		file, err = bolt.Open(path, 0o600, options)
	}
	if err != nil {
		return nil, explainOpen(path, err)
	}
	db := &database{DB: file, lost: make(chan struct{})}
	if err := prepare(db, signer); err != nil {
		_ = db.Close() // It can only repeat the error.
		return nil, fmt.Errorf("open store %s: %w", path, err)
	}
	return &Store{db: db, changed: make(chan struct{})}, nil
}

// buckets are all but the logs'.
var buckets = [][]byte{
	metaBucket, ledger.Bucket, payeesBucket, sentBucket, sentUsesBucket, sentAtBucket, cursorsBucket, reliancesBucket, includesBucket, tasksBucket,
}

// prepare makes a new store, or migrates an older one, in one transaction. It writes nothing to a file that it refuses.
func prepare(db *database, signer string) error {
	var format int // zero for a new file
	err := db.View(func(tx *bolt.Tx) (err error) {
		if first, _ := tx.Cursor().First(); first != nil {
			format, err = checkMeta(tx.Bucket(metaBucket), signer)
		}
		return err
	})
	if err != nil || format == Format {
		return err
	}
	return db.Update(func(tx *bolt.Tx) error {
		for _, name := range buckets {
			if _, err := tx.CreateBucketIfNotExists(name); err != nil {
				return err
			}
		}
		meta := tx.Bucket(metaBucket)
		if err := meta.Put(formatKey, []byte(strconv.Itoa(Format))); err != nil {
			return err
		}
		if format == 0 {
			return errors.Join(meta.Put(signerKey, []byte(signer)), Verdicts.create(tx), Alerts.create(tx))
		}
		if err := migrateFormat1(tx); err != nil {
			return fmt.Errorf("migrate it from format 1, which is left as it was: %w", err)
		}
		return nil
	})
}

// checkMeta returns the format of a store that this release can open for the signer.
func checkMeta(meta *bolt.Bucket, signer string) (format int, err error) {
	if meta == nil {
		return 0, errNotStore
	}
	format, err = strconv.Atoi(string(meta.Get(formatKey)))
	switch {
	case err != nil || format < 1:
		return 0, errNotStore
	case format > Format:
		return 0, fmt.Errorf("%w (format %d; this one reads up to %d): upgrade clearwatch", ErrNewerFormat, format, Format)
	}
	if stored := string(meta.Get(signerKey)); stored != signer {
		return 0, fmt.Errorf("its verdicts were signed by %s, but the identity key is that of %s: restore the original key", stored, signer)
	}
	return format, nil
}

// Close waits for transactions to end, and closes the file.
func (s *Store) Close() error { return s.db.Close() }

// View is a transaction as far as it reads.
type View struct{ bolt *bolt.Tx }

// Tx is a write transaction.
type Tx struct {
	View
	alertSigner *proof.Identity
}

// Ledger starts a change set on the ledger. Only that of a Tx can be applied.
func (v View) Ledger(now time.Time) *ledger.Ledger { return ledger.Open(v.bolt, now) }

// View gives read the store as of one commit.
func (s *Store) View(read func(View) error) error {
	return s.db.View(func(tx *bolt.Tx) error { return read(View{tx}) })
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
			return errUnchanged // a commit would sync the disk all the same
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
	var refusal error
	err := s.db.Update(func(tx *bolt.Tx) error {
		if tx.ID()%shedEvery == 0 {
			shed(tx)
		}
		refusal = write(Tx{View{tx}, s.alertSigner})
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

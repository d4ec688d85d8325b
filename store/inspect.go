package store

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"io/fs"
	"os"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/clearwatch/clearwatch/store/ledger"
)

// fullCheckSize is the largest store of which every page is checked at each start. In a larger one
// that would delay every command, so a bad page of its logs is found when it is read, or by an audit.
const fullCheckSize = 12 << 20

// ErrInUse reports a store that another process has open.
var ErrInUse = errors.New("another process holds its lock")

// Inspect checks a store without writing to it, and waits for its lock no longer than timeout.
// It returns a *LostError if the store is missing or damaged, and otherwise the restoration that holds it, or nil.
func Inspect(path, signer string, timeout time.Duration) (restoration *Restoration, err error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, &LostError{Path: path, Cause: "the file is missing"}
	case err != nil:
		return nil, err
	case info.Size() == 0:
		return nil, &LostError{Path: path, Cause: "the file is empty"}
	}
	err = recoverDamage(path, func() error {
		db, err := bolt.Open(path, 0, &bolt.Options{ReadOnly: true, PreLoadFreelist: true, Timeout: timeout})
		if err != nil {
			return explainOpen(path, err)
		}
		defer db.Close()
		return db.View(func(tx *bolt.Tx) (err error) {
			restoration, err = inspect(tx, signer)
			return err
		})
	})
	return restoration, err
}

// explainOpen tells what the system refused, which may pass, from what bbolt makes of the file's content.
func explainOpen(path string, err error) error {
	_, isSystemError := errors.AsType[syscall.Errno](err)
	switch {
	case errors.Is(err, bolterrors.ErrTimeout):
		return fmt.Errorf("open store %s: %w", path, ErrInUse)
	case isSystemError:
		return fmt.Errorf("open store %s: %w", path, err)
	default:
		return &LostError{Path: path, Cause: err.Error()}
	}
}

func inspect(tx *bolt.Tx, signer string) (*Restoration, error) {
	path := tx.DB().Path()
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if err := checkFile(tx, file); err != nil {
		return nil, err
	}
	check := checkPages
	if tx.Size() > fullCheckSize {
		check = checkTableList
	}
	if err := check(tx, file); err != nil {
		return nil, &LostError{Path: path, Cause: err.Error()}
	}
	format, err := checkMeta(tx.Bucket(metaBucket), signer)
	if errors.Is(err, errNotStore) {
		return nil, &LostError{Path: path, Cause: err.Error()}
	}
	if err != nil {
		return nil, fmt.Errorf("open store %s: %w", path, err)
	}
	if err := checkContent(tx, format); err != nil {
		return nil, &LostError{Path: path, Cause: err.Error()}
	}
	return View{bolt: tx}.Restoration()
}

// checkFile checks the file's length, and both of its headers. With one header damaged
// bbolt would go by the other without a word, and so could drop the last commit.
func checkFile(tx *bolt.Tx, file *os.File) error {
	path := tx.DB().Path()
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	if size < tx.Size() {
		return &LostError{Path: path, Cause: fmt.Sprintf("the file is cut to %d of its %d bytes", size, tx.Size())}
	}

	// The first two pages each have bbolt's page header, the fields that describe a commit, and their FNV-1a hash.
	const (
		fieldsStart = 16
		fieldsEnd   = 72
		hashSize    = 8
	)
	for page := range 2 {
		header := make([]byte, fieldsEnd+hashSize)
		if _, err := file.ReadAt(header, int64(page*tx.DB().Info().PageSize)); err != nil {
			return err
		}
		hash := fnv.New64a()
		hash.Write(header[fieldsStart:fieldsEnd])
		if hash.Sum64() != binary.NativeEndian.Uint64(header[fieldsEnd:]) {
			return &LostError{Path: path, Cause: "one of its two headers is damaged"}
		}
	}
	return nil
}

func checkContent(tx *bolt.Tx, format int) error {
	for _, name := range bucketsOf(format) {
		if tx.Bucket(name) == nil {
			return fmt.Errorf("its table %s is missing", name)
		}
	}
	if format == 1 {
		// The migration adds the totals up anew.
		return nil
	}
	if format >= 4 {
		if err := checkNewestDictionaries(tx); err != nil {
			return err
		}
	}
	return cmp.Or(checkValues(tx), ledger.Open(tx, time.Time{}).CheckTotals())
}

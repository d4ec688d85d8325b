package store

import (
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/clearwatch/clearwatch/internal/newfile"
	"github.com/clearwatch/clearwatch/store/ledger"
)

// A backup is the store's file in gzip, whose checksum also covers what no proof does, such as the ledger.

// ErrNotBackup reports bytes that are not all of a backup.
var ErrNotBackup = errors.New("it is not a whole clearwatch backup")

// Snapshot is a copy of the store as of one commit.
type Snapshot struct{ file *os.File }

// Snapshot copies the store to a nameless file beside it. No writer waits for it, but the store
// cannot use freed pages again meanwhile, so it must not last as long as a slow reader does.
func (s *Store) Snapshot() (Snapshot, error) {
	var file *os.File
	err := s.db.View(func(tx *bolt.Tx) (err error) {
		// Good backups must not be followed, unnoticed, by ones that cannot be restored.
		if err := cmp.Or(checkValues(tx), ledger.Open(tx, time.Time{}).CheckTotals()); err != nil {
			return &LostError{Path: tx.DB().Path(), Cause: err.Error()}
		}
		if err := s.checkRoomFor(tx.Size()); err != nil {
			return err
		}
		file, err = os.CreateTemp(filepath.Dir(tx.DB().Path()), ".snapshot*")
		if err != nil {
			return err
		}
		if err := fillSnapshot(file, tx); err != nil {
			return errors.Join(err, file.Close())
		}
		return nil
	})
	if _, isLost := errors.AsType[*LostError](err); isLost {
		return Snapshot{}, err
	}
	if err != nil {
		return Snapshot{}, fmt.Errorf("copy the store: %w; the home's disk needs room for a second copy", err)
	}
	return Snapshot{file: file}, nil
}

// fillSnapshot copies the store to a new file, and rewinds that. It first removes the file's name, so that a crash leaves nothing behind.
func fillSnapshot(file *os.File, tx *bolt.Tx) error {
	if err := os.Remove(file.Name()); err != nil {
		return err
	}
	if _, err := tx.WriteTo(file); err != nil {
		return err
	}
	_, err := file.Seek(0, io.SeekStart)
	return err
}

// WriteBackup writes the snapshot out, once.
func (s Snapshot) WriteBackup(w io.Writer) error {
	// The only error is for a level that does not exist.
	packed, _ := gzip.NewWriterLevel(w, gzip.BestSpeed)
	if _, err := io.Copy(packed, s.file); err != nil {
		return err
	}
	return packed.Close()
}

// Close frees the snapshot's space.
func (s Snapshot) Close() error { return s.file.Close() }

// Unpack writes the store's file that a backup holds.
func Unpack(to io.Writer, backup io.Reader) error {
	var size int64
	content, err := gzip.NewReader(backup)
	if err == nil {
		size, err = io.Copy(to, content)
	}
	_, isDiskError := errors.AsType[*os.PathError](err)
	if isDiskError || errors.Is(err, context.Canceled) {
		return err
	}
	if err != nil || size == 0 {
		return fmt.Errorf("%w (%w)", ErrNotBackup, cmp.Or(err, io.EOF))
	}
	return nil
}

// Restore makes a store at path from a backup. It puts nothing there unless the
// backup is whole, is signer's and passes an audit, and it replaces no file.
func Restore(ctx context.Context, path, signer string, backup io.Reader) (audit Audit, err error) {
	err = newfile.Write(path, func(file *os.File) error {
		if err := Unpack(file, backup); err != nil {
			return err
		}
		s, err := OpenExisting(file.Name(), signer, slog.Default())
		if err != nil {
			return err
		}
		audit, err = s.Audit(ctx, signer)
		if err == nil && !audit.Valid {
			err = fmt.Errorf("it is broken (%s); use an earlier backup", audit.Problem)
		}
		return errors.Join(err, s.Close())
	})
	if lost, isLost := errors.AsType[*LostError](err); isLost {
		return audit, fmt.Errorf("it is broken (%s); use an earlier backup", lost.Cause)
	}
	return audit, err
}

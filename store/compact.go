package store

import (
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"

	bolt "go.etcd.io/bbolt"
	"golang.org/x/sys/unix"
)

// minWaste is the least free space for which a file is written anew.
const minWaste = 32 << 20

// isMostlyFree reports whether a migration or retention has left much of the file unused. Such pages would be used
// again in time, but bbolt writes the list of them with every commit, and reads it at every start.
func (s *Store) isMostlyFree() (isFree bool, used int64, err error) {
	err = s.db.View(func(tx *bolt.Tx) error {
		stats := s.db.Stats()
		free := int64(stats.FreePageN+stats.PendingPageN) * int64(s.db.Info().PageSize)
		used = tx.Size() - free
		isFree = free >= minWaste && free >= tx.Size()/3
		return nil
	})
	return isFree, used, err
}

// compact puts a copy without the free pages in the place of a file that has many. It reports whether it did,
// in which case the store must be opened anew. The file stays as it is until the copy is whole and on disk.
func (s *Store) compact(log *slog.Logger) (isReplaced bool, _ error) {
	isFree, used, err := s.isMostlyFree()
	if err != nil || !isFree {
		return false, err
	}
	path, err := filepath.EvalSymlinks(s.db.Path())
	if err != nil {
		return false, err
	}
	// The name is fixed, so that a start after a kill clears away what that has left.
	copyPath := path + ".compacting"
	if err := os.Remove(copyPath); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	if err := s.checkRoomFor(used); err != nil {
		return false, err
	}
	// A command shows only warnings, and its user must learn why it takes so long.
	log.Warn("compacting the store; if this is stopped, nothing is lost", "mib", used>>20)
	defer os.Remove(copyPath)
	if err := s.copyTo(copyPath); err != nil {
		return false, err
	}
	if err := os.Rename(copyPath, path); err != nil {
		return false, err
	}
	// The new name must be on disk before any commit to the new file is.
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return true, err
	}
	return true, errors.Join(folder.Sync(), folder.Close())
}

func (s *Store) copyTo(path string) error {
	const bytesPerCommit = 8 << 20
	target, err := bolt.Open(path, 0o600, &bolt.Options{NoSync: true, Timeout: lockTimeout})
	if err != nil {
		return err
	}
	err = s.giveOwnerTo(path)
	if err == nil {
		target.AllocSize = growthStep(0)
		err = s.db.run(func() error { return bolt.Compact(target, s.db.DB, bytesPerCommit) })
	}
	return errors.Join(err, target.Sync(), target.Close())
}

// giveOwnerTo keeps a command that root runs from leaving a store which the daemon's own user cannot open.
func (s *Store) giveOwnerTo(path string) error {
	var original unix.Stat_t
	if err := unix.Stat(s.db.Path(), &original); err != nil {
		return err
	}
	const sameGroup = -1
	return os.Chown(path, int(original.Uid), sameGroup)
}

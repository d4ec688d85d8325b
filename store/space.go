package store

import (
	"errors"
	"fmt"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// ErrDiskLow reports that the room which is left is kept for the watchers and the operator.
var ErrDiskLow = errors.New("the guard's disk is nearly full")

// defaultReserve is kept free unless that is more than a tenth of the disk.
const defaultReserve = 512 << 20

// CheckSpace returns ErrDiskLow while the store's disk has less than reserve bytes free. Zero means the default.
func (s *Store) CheckSpace(reserve int64) error { return s.checkSpace(reserve, 0) }

// checkRoomFor keeps a large file from taking the room that is kept for watching by default.
func (s *Store) checkRoomFor(size int64) error { return s.checkSpace(0, uint64(size)) }

func (s *Store) checkSpace(reserve int64, needed uint64) error {
	var disk unix.Statfs_t
	if err := unix.Statfs(filepath.Dir(s.db.Path()), &disk); err != nil {
		return fmt.Errorf("measure the store's disk: %w", err)
	}
	if disk.Blocks == 0 {
		// Some network file systems report no size.
		return nil
	}
	blockSize := uint64(disk.Bsize)
	free := disk.Bavail * blockSize
	wanted := uint64(reserve)
	if wanted == 0 {
		wanted = min(defaultReserve, disk.Blocks*blockSize/10)
	}
	if free < wanted+needed {
		return fmt.Errorf("%w: %d MiB are free, and the last %d MiB are kept for watching (storage.min_free_mib)",
			ErrDiskLow, free>>20, wanted>>20)
	}
	return nil
}

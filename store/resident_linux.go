package store

import (
	bolt "go.etcd.io/bbolt"
	"golang.org/x/sys/unix"
)

// releasePages takes the file's pages out of the process's resident memory, which would
// otherwise grow with the log. They stay in the system's cache. The transaction
// keeps the mapping in place.
func releasePages(tx *bolt.Tx) {
	// The call is only advice, so a failure does no harm.
	_, _, _ = unix.Syscall(unix.SYS_MADVISE, tx.DB().Info().Data, uintptr(tx.Size()), unix.MADV_DONTNEED)
}

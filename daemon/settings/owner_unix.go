//go:build unix

package settings

import (
	"io/fs"
	"os"
	"syscall"
)

// keepOwner matters when root runs a command, since the daemon's user must still be able to read the file.
func keepOwner(file *os.File, old fs.FileInfo) error {
	owner := old.Sys().(*syscall.Stat_t)
	return file.Chown(int(owner.Uid), int(owner.Gid))
}

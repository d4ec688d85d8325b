package catalog

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/clearwatch/clearwatch/metadata/registry"
)

var errDamaged = errors.New("the registry's copy cannot be read; run clearwatch metadata sync")

// registryCopy is the copy as it was last read. Its library is nil if there was
// none, or it was damaged.
type registryCopy struct {
	shelf
	file     fs.FileInfo
	syncedAt time.Time
}

// refresh reads the copy if it is not the one last read. The caller holds mu.
func (c *Catalog) refresh() {
	if c.options.Source == "" {
		return
	}
	// The stat comes first: a sync in between then costs a second read, and is not missed.
	file, _ := registry.Stat(c.options.Dir)
	if unchanged(file, c.copy.file) {
		return
	}
	c.copy = registryCopy{file: file}
	if file == nil {
		return
	}
	synced, err := registry.Open(c.options.Dir)
	if err == nil {
		err = readThrough(synced)
	}
	if err != nil {
		c.failure = errDamaged
		c.options.Log.Warn(errDamaged.Error(), "err", err)
		return
	}
	c.copy.shelf = loadShelf(synced, registryID, c.options.Log)
	c.copy.syncedAt, c.failure = synced.SyncedAt, nil
}

func unchanged(a, b fs.FileInfo) bool {
	if a == nil || b == nil {
		return a == nil && b == nil
	}
	return os.SameFile(a, b) && a.ModTime().Equal(b.ModTime()) && a.Size() == b.Size()
}

// readThrough finds a damaged entry, which would otherwise pass for a bad descriptor.
func readThrough(fsys fs.FS) error {
	return fs.WalkDir(fsys, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			_, err = fs.ReadFile(fsys, name)
		}
		return err
	})
}

// registryID leaves the paths of a checkout as they are.
func registryID(name string) string { return "registry/" + strings.TrimPrefix(name, "registry/") }

package catalog

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/clearwatch/clearwatch/metadata/registry"
)

var errDamaged = errors.New("the synced copy cannot be read; run clearwatch metadata sync")

// mirror is a source and its local copy. Each has its own folder, lock and
// schedule, so one's failure is nothing to the other.
type mirror struct {
	name   string // which its IDs start with
	source string // empty if it is off
	dir    string
	sync   func(ctx context.Context, source, dir string) (registry.Report, error)

	// The catalogue's mu guards the rest.
	shelf    shelf // as last read; its library is nil if there was no copy, or a damaged one
	file     fs.FileInfo
	syncedAt time.Time
	failure  error // of the last sync, or what is wrong with the copy
	nextSync time.Time
}

// eachMirror works on those that are on, side by side.
func (c *Catalog) eachMirror(work func(*mirror)) {
	var running sync.WaitGroup
	for _, m := range []*mirror{c.registry, c.kaiSign} {
		if m.source != "" {
			running.Go(func() { work(m) })
		}
	}
	running.Wait()
}

// readCopies reads those that a sync has replaced. The caller holds mu.
func (c *Catalog) readCopies() {
	if first, second := c.registry.read(c.options.Log), c.kaiSign.read(c.options.Log); first || second {
		c.synced = join(c.registry.shelf, c.kaiSign.shelf)
	}
}

func (m *mirror) read(log *slog.Logger) (changed bool) {
	if m.source == "" {
		return false
	}
	// The stat comes first: a sync in between then costs a second read, and is not missed.
	file, _ := registry.Stat(m.dir)
	if unchanged(file, m.file) {
		return false
	}
	m.shelf, m.file, m.syncedAt = shelf{}, file, time.Time{}
	if file == nil {
		return true
	}
	synced, err := registry.Open(m.dir)
	if err == nil {
		err = readThrough(synced)
	}
	if err != nil {
		m.failure = errDamaged
		log.Warn(errDamaged.Error(), "source", m.name, "err", err)
		return true
	}
	m.shelf, m.syncedAt, m.failure = loadShelf(synced, m.id), synced.SyncedAt, nil
	m.shelf.report(log)
	return true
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

// id leaves the paths of a registry checkout as they are.
func (m *mirror) id(name string) string { return m.name + "/" + strings.TrimPrefix(name, m.name+"/") }

// stamp stands for the configured source, whose URL may hold a secret.
func (m *mirror) stamp() []byte { return fmt.Appendf(nil, "%x\n", sha256.Sum256([]byte(m.source))) }

func (m *mirror) stampPath() string { return filepath.Join(m.dir, "source.sha256") }

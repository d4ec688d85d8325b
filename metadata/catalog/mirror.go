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

	"github.com/clearwatch/clearwatch/metadata"
	"github.com/clearwatch/clearwatch/metadata/registry"
)

var errDamaged = errors.New("the synced copy cannot be read, and needs a new metadata sync")

// mirror is a source and its local copy. Each has its own folder, lock and
// schedule, so a failure of one does not affect the other.
type mirror struct {
	name   string // the prefix of its IDs
	source string // empty if it is off
	dir    string
	sync   func(ctx context.Context, source, dir string) (registry.Report, error)

	// The catalogue's mu guards the rest.
	// The contents are as last read, and have no library if there was no copy, or a damaged one.
	contents collection
	file     fs.FileInfo
	syncedAt time.Time
	failure  error // of the last sync, or what is wrong with the copy
	nextSync time.Time
}

// eachMirror works on the mirrors that are on, side by side.
func (c *Catalog) eachMirror(work func(*mirror)) {
	var running sync.WaitGroup
	for _, m := range []*mirror{c.registry, c.kaiSign} {
		if m.source != "" {
			running.Go(func() { work(m) })
		}
	}
	running.Wait()
}

// readCopies reads the copies that a sync has replaced. The caller holds mu.
func (c *Catalog) readCopies() {
	registryChanged := c.registry.read(c.options.Log)
	kaiSignChanged := c.kaiSign.read(c.options.Log)
	if registryChanged || kaiSignChanged {
		c.synced = join(c.registry.contents, c.kaiSign.contents)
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
	m.contents = collection{}
	m.file = file
	m.syncedAt = time.Time{}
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
	m.contents = loadCollection(synced, metadata.LoadSnapshot, m.id)
	m.syncedAt = synced.SyncedAt
	m.failure = nil
	m.contents.report(log)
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

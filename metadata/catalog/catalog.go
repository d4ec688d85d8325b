// Package catalog holds the descriptors of an installation: those in the
// operator's folders, and those in the synced copies of the registry and of
// KaiSign's folder, with the auditors' signatures that lie beside them.
//
// Nothing is read until it is first needed, and nothing is downloaded except by
// [Catalog.Sync] and [Catalog.Run]. The folders are read again by
// [Catalog.Refresh], and a copy whenever a sync, by any process, has replaced it.
//
// A descriptor's ID says where it came from, with no absolute path:
// "local/1-descriptors/vault.json" is in the first folder, which is named
// descriptors, "registry/lido/calldata-stETH.json" is the registry's, and
// "kaisign/tokens/usdc.json" is KaiSign's.
package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/metadata"
	"github.com/clearwatch/clearwatch/metadata/attest/auditor"
	"github.com/clearwatch/clearwatch/metadata/registry"
	"github.com/clearwatch/clearwatch/verdict"
)

// Options say where descriptors come from.
type Options struct {
	Dirs    []string // of two descriptors that fit equally well, the earlier folder's wins
	Source  string   // the registry's folder, archive or URL; empty if it is off
	KaiSign string   // the same for KaiSign's descriptors
	Dir     string   // where the copies are kept

	// Log gets each unusable file as information, and their count as a warning.
	Log *slog.Logger
}

// Catalog is safe for concurrent use.
type Catalog struct {
	options Options
	loading sync.Once
	// refreshing keeps an earlier reading of the folders from replacing a later one.
	refreshing sync.Mutex
	firstRetry time.Duration

	mu sync.Mutex
	// local has no library until the first load.
	local    collection
	registry *mirror
	kaiSign  *mirror
	synced   collection // the two mirrors, joined
}

// Open checks that the folders exist, and reads nothing yet.
func Open(options Options) (*Catalog, error) {
	for _, dir := range options.Dirs {
		info, err := os.Stat(dir)
		if err == nil && !info.IsDir() {
			err = errors.New(dir + " is not a folder")
		}
		if err != nil {
			return nil, fmt.Errorf("open a folder of descriptors: %w", err)
		}
	}
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	return &Catalog{
		options:    options,
		firstRetry: time.Minute,
		synced:     join(),
		registry:   &mirror{name: "registry", source: options.Source, dir: options.Dir, sync: registry.Sync},
		kaiSign: &mirror{
			name:   "kaisign",
			source: options.KaiSign,
			dir:    filepath.Join(options.Dir, "kaisign"),
			sync:   registry.SyncKaiSign,
		},
	}, nil
}

// OfFile returns a catalogue of one descriptor.
func OfFile(path string) (*Catalog, error) {
	root, name, err := metadata.Locate(path)
	if err != nil {
		return nil, err
	}
	descriptor, err := metadata.Load(os.DirFS(root), name)
	if err != nil {
		return nil, err
	}
	descriptor.ID = "local/" + verdict.Clean(name, maxText)
	catalog, err := Open(Options{})
	catalog.loading.Do(func() { catalog.local.library = metadata.NewLibrary(descriptor) })
	return catalog, err
}

// Libraries returns the operator's descriptors and the synced ones, among which
// the registry's come before KaiSign's. Neither is nil, even for a nil Catalog,
// and a later sync changes neither.
func (c *Catalog) Libraries() (local, registry *metadata.Library) {
	own, synced := c.collections()
	return own.library, synced.library
}

// Signatures returns the auditors' signatures of a hash, whoever made them and
// even if they have expired.
func (c *Catalog) Signatures(descriptorHash common.Hash) []auditor.Signature {
	own, synced := c.collections()
	return slices.Concat(own.signatures[descriptorHash], synced.signatures[descriptorHash])
}

func (c *Catalog) collections() (local, synced collection) {
	if c == nil {
		return join(), join()
	}
	c.Load()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.readCopies()
	return c.local, c.synced
}

// Load reads the descriptors now rather than on first use.
func (c *Catalog) Load() {
	c.loading.Do(func() {
		c.Refresh()
		c.eachMirror(c.seed)
		c.mu.Lock()
		defer c.mu.Unlock()
		c.readCopies()
	})
}

// Refresh reads the operator's folders again, and puts them in use if anything
// has changed. It goes by content, since a file's size and time may not change.
func (c *Catalog) Refresh() {
	if c == nil {
		return
	}
	c.refreshing.Lock()
	defer c.refreshing.Unlock()
	local := loadFolders(c.options.Dirs)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.local.library != nil && c.local.equal(local) {
		return
	}
	c.local = local
	if broken := local.report(c.options.Log); broken > 0 {
		c.options.Log.Warn("some descriptors or signatures cannot be used; clearwatch metadata lint says why", "files", broken)
	}
}

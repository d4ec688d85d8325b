// Package catalog holds the descriptors of an installation: those in the
// operator's folders, and those in the synced copy of the registry.
//
// Nothing is read until it is first needed, and nothing is downloaded except by
// [Catalog.Sync] and [Catalog.Run]. The folders are read once. The copy is read
// again whenever a sync, by any process, has replaced it.
//
// A descriptor's ID says where it came from, with no absolute path:
// "local/1-descriptors/vault.json" is in the first folder, which is named
// descriptors, and "registry/lido/calldata-stETH.json" is the registry's.
package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/clearwatch/clearwatch/metadata"
)

// Options say where descriptors come from.
type Options struct {
	Dirs   []string // of two descriptors that fit equally well, the earlier folder's wins
	Source string   // the registry's folder, archive or URL; empty if it is off
	Dir    string   // where the registry's copy is kept

	// Log gets each unusable file as information, and their count as a warning.
	Log *slog.Logger
}

// Catalog is safe for concurrent use.
type Catalog struct {
	options Options
	loading sync.Once

	mu       sync.Mutex
	local    shelf // its library is nil until the first load
	copy     registryCopy
	failure  error // of the last sync, or what is wrong with the copy
	nextSync time.Time
}

var emptyLibrary = metadata.NewLibrary()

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
	return &Catalog{options: options}, nil
}

// Libraries returns the operator's descriptors and the registry's. Neither is
// nil, even for a nil Catalog, and a later sync changes neither.
func (c *Catalog) Libraries() (local, registry *metadata.Library) {
	if c == nil {
		return emptyLibrary, emptyLibrary
	}
	c.Load()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.refresh()
	return c.local.library, cmp.Or(c.copy.library, emptyLibrary)
}

// Load reads the descriptors now rather than on first use.
func (c *Catalog) Load() {
	c.loading.Do(func() {
		local := loadFolders(c.options.Dirs, c.options.Log)
		c.seed()
		c.mu.Lock()
		defer c.mu.Unlock()
		c.local = local
		c.refresh()
	})
}

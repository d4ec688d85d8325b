package catalog

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"
	"time"

	"github.com/clearwatch/clearwatch/metadata"
	"github.com/clearwatch/clearwatch/metadata/registry"
	"github.com/clearwatch/clearwatch/verdict"
)

// maxProblems keeps a status short enough for a model to read.
const maxProblems = 10

// Status is what is loaded, and how syncing goes.
type Status struct {
	Loaded   bool               `json:"loaded"` // the counts are zero until then
	Local    int                `json:"local"`
	Registry int                `json:"registry"`
	Refused  int                `json:"refused"`
	Problems []metadata.Problem `json:"problems"` // the first of the refused files

	RegistryOff bool      `json:"registryOff"`
	LastSync    time.Time `json:"lastSync,omitzero"`
	NextSync    time.Time `json:"nextSync,omitzero"`
	LastError   string    `json:"lastError,omitempty"` // never holds a URL
}

// Status reports on the catalogue. It loads no descriptors if none were needed yet.
func (c *Catalog) Status() Status {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := Status{Loaded: c.local.library != nil, RegistryOff: c.options.Source == "", NextSync: c.nextSync}
	var damage error
	if s.Loaded {
		c.refresh()
		problems := slices.Concat(c.local.problems, c.copy.problems)
		s.Local, s.Registry = c.local.library.Len(), cmp.Or(c.copy.library, emptyLibrary).Len()
		s.Refused, s.Problems = len(problems), problems[:min(len(problems), maxProblems)]
		s.LastSync = c.copy.syncedAt
	} else if !s.RegistryOff {
		if synced, err := registry.Open(c.options.Dir); err == nil {
			s.LastSync = synced.SyncedAt
		} else if !errors.Is(err, fs.ErrNotExist) {
			damage = errDamaged
		}
	}
	if err := cmp.Or(c.failure, damage); err != nil {
		s.LastError = verdict.Clean(err.Error(), maxText)
	}
	return s
}

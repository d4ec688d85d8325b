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

	RegistryOff bool `json:"registryOff"`
	SyncStatus       // of the registry

	KaiSign *KaiSignStatus `json:"kaisign,omitempty"` // nil unless its descriptors are synced
}

// SyncStatus is how syncing one source goes.
type SyncStatus struct {
	LastSync  time.Time `json:"lastSync,omitzero"`
	NextSync  time.Time `json:"nextSync,omitzero"`
	LastError string    `json:"lastError,omitempty"` // never holds a URL
}

// KaiSignStatus is about the copy of KaiSign's descriptors.
type KaiSignStatus struct {
	Descriptors int `json:"descriptors"`
	SyncStatus
}

// Status reports on the catalogue. It loads no descriptors if none were needed yet.
func (c *Catalog) Status() Status {
	c.mu.Lock()
	defer c.mu.Unlock()
	status := Status{Loaded: c.local.library != nil, RegistryOff: c.registry.source == ""}
	if status.Loaded {
		c.readCopies()
		problems := slices.Concat(c.local.problems, c.synced.problems)
		status.Local = len(c.local.descriptors())
		status.Registry = len(c.registry.contents.descriptors())
		status.Refused = len(problems)
		status.Problems = problems[:min(len(problems), maxProblems)]
	}
	status.SyncStatus = c.registry.status()
	if c.kaiSign.source != "" {
		status.KaiSign = &KaiSignStatus{Descriptors: len(c.kaiSign.contents.descriptors()), SyncStatus: c.kaiSign.status()}
	}
	return status
}

func (m *mirror) status() SyncStatus {
	status := SyncStatus{LastSync: m.syncedAt, NextSync: m.nextSync}
	failure := m.failure
	if m.source != "" && m.file == nil {
		// The copy has not been read yet, so the time of its sync comes from the file.
		if synced, err := registry.Open(m.dir); err == nil {
			status.LastSync = synced.SyncedAt
		} else if !errors.Is(err, fs.ErrNotExist) {
			failure = cmp.Or(failure, errDamaged)
		}
	}
	if failure != nil {
		status.LastError = verdict.Clean(failure.Error(), maxText)
	}
	return status
}

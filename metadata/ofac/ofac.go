// Package ofac keeps a local copy of the addresses that the US Treasury's OFAC has sanctioned.
//
// A sync replaces the copy whole, because addresses are also delisted. One that fails leaves the last good copy.
// Errors never hold a source's URL, which may hold a secret.
package ofac

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/ethereum/go-ethereum/common"
	json "github.com/go-json-experiment/json/v1"
	"github.com/robfig/cron/v3"

	"github.com/clearwatch/clearwatch/internal/newfile"
	"github.com/clearwatch/clearwatch/internal/schedule"
	"github.com/clearwatch/clearwatch/metadata/registry"
)

const (
	maxSyncTime = time.Minute
	retryAfter  = 5 * time.Minute
)

var errDamaged = errors.New("the copy of the OFAC list cannot be read; run clearwatch metadata sync")

// List is the copy and its sources. It is safe for concurrent use, and several processes may share its file.
type List struct {
	Sources []string // paths or URLs
	Path    string   // of the copy
	Log     *slog.Logger
	// Enforce, if it is set, is given the addresses whenever Refresh finds a new copy.
	Enforce func([]common.Address)

	mu      sync.Mutex
	file    fs.FileInfo // as it was last read
	current snapshot
	failure error // of the last sync, or what is wrong with the copy
}

// snapshot is the content of the copy.
type snapshot struct {
	SourcesHash string           `json:"sourcesHash"`
	SyncedAt    time.Time        `json:"syncedAt"`
	Addresses   []common.Address `json:"addresses"`
}

// Status is what is in force, and how syncing goes.
type Status struct {
	Addresses int       `json:"addresses"`
	SyncedAt  time.Time `json:"syncedAt,omitzero"`
	LastError string    `json:"lastError,omitempty"`
}

// Status reports on the list as the last Refresh or Sync left it.
func (l *List) Status() Status {
	l.mu.Lock()
	defer l.mu.Unlock()
	status := Status{Addresses: len(l.current.Addresses), SyncedAt: l.current.SyncedAt}
	if l.failure != nil {
		status.LastError = l.failure.Error()
	}
	return status
}

// Refresh reads the copy if any process has replaced it. If the file is gone or damaged, what was read before stays in force.
func (l *List) Refresh() {
	l.mu.Lock()
	defer l.mu.Unlock()
	// The stat comes first: a sync in between then costs a second read, and is not missed.
	file, err := os.Stat(l.Path)
	if err != nil {
		return
	}
	isUnchanged := l.file != nil && os.SameFile(file, l.file) && file.ModTime().Equal(l.file.ModTime()) && file.Size() == l.file.Size()
	if isUnchanged {
		return
	}
	content, err := os.ReadFile(l.Path)
	if err != nil {
		l.failure = errDamaged
		return
	}
	l.file = file
	var read snapshot
	if json.Unmarshal(content, &read) != nil || len(read.Addresses) == 0 {
		l.failure = errDamaged
		return
	}
	l.current = read
	l.failure = nil
	if l.Enforce != nil {
		l.Enforce(read.Addresses)
	}
}

// Sync replaces the copy with what the sources hold, and puts it in force.
func (l *List) Sync(ctx context.Context) error {
	err := l.replaceCopy(ctx)
	l.Refresh()
	if err == nil {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.failure = fmt.Errorf("sync the OFAC list: %w", err)
	return l.failure
}

func (l *List) replaceCopy(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, maxSyncTime)
	defer cancel()
	addresses, err := fetch(ctx, l.Sources)
	if err != nil {
		return err
	}
	content, err := json.Marshal(snapshot{SourcesHash: l.sourcesHash(), SyncedAt: time.Now().UTC(), Addresses: addresses})
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(l.Path), 0o700); err != nil {
		return err
	}
	return newfile.Replace(l.Path, newfile.WithContent(content))
}

// Load reads the copy. If that is missing or is of other sources, it first makes one, unless that needs a download.
func (l *List) Load(ctx context.Context) {
	needsDownload := slices.ContainsFunc(l.Sources, func(source string) bool {
		_, isLocal := registry.LocalPath(source)
		return !isLocal
	})
	if l.lastSync().IsZero() && !needsDownload {
		l.syncAndLog(ctx)
	}
}

// Run syncs on a schedule until ctx ends. It starts with a sync if one was missed, or the sources have changed.
func (l *List) Run(ctx context.Context, when cron.Schedule) {
	schedule.Job{Schedule: when, Last: l.lastSync(), Do: l.syncAndLog, Planned: func(time.Time) {}}.Run(ctx)
}

// syncAndLog returns how soon to try again, or zero after a success.
func (l *List) syncAndLog(ctx context.Context) (retry time.Duration) {
	err := l.Sync(ctx)
	if err == nil {
		l.Log.Info("synced the OFAC list", "addresses", l.Status().Addresses)
		return 0
	}
	if !errors.Is(err, context.Canceled) {
		l.Log.Warn("the OFAC list stays as it was", "err", err)
	}
	return retryAfter
}

// lastSync refreshes the list, and returns when it was synced. That is zero if it never was, or was from other sources.
func (l *List) lastSync() time.Time {
	l.Refresh()
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.current.SourcesHash != l.sourcesHash() {
		return time.Time{}
	}
	return l.current.SyncedAt
}

// sourcesHash stands for the sources, whose URLs may hold a secret.
func (l *List) sourcesHash() string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", l.Sources)))
}

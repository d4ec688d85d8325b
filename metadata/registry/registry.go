// Package registry keeps a local copy of the public ERC-7730 registry, or of the
// descriptors that KaiSign publishes.
//
// A copy is one zip file, replaced by a rename. A reader therefore sees the
// whole of one sync, and a failure or a crash leaves the last good copy. Nothing
// of a source is ever unpacked onto the disk. Errors never hold a source's URL,
// which may hold a secret.
package registry

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/clearwatch/clearwatch/metadata"
	"github.com/clearwatch/clearwatch/metadata/attest/auditor"
)

// DefaultSource is the public registry.
const DefaultSource = "https://github.com/ethereum/clear-signing-erc7730-registry/archive/refs/heads/master.tar.gz"

// KaiSignSource is the repository in whose metadata folder KaiSign publishes its descriptors.
const KaiSignSource = "https://github.com/Kai-Sign/MCP/archive/HEAD.tar.gz"

const (
	copyName = "registry.zip"
	// maxSyncTime includes the wait for another process's sync.
	maxSyncTime = 5 * time.Minute
)

// Report is what a sync found.
type Report struct {
	Descriptors int                `json:"descriptors"`
	Signatures  int                `json:"signatures"` // of auditors, trusted or not
	Problems    []metadata.Problem `json:"problems"`   // files that could not be used
	SyncedAt    time.Time          `json:"syncedAt"`
}

// Sync replaces the copy in dir with what the source holds: descriptors, their
// includes, and auditors' signatures and profiles. The source is the URL of a
// tar.gz or zip archive, or the path of such an archive or of a folder.
func Sync(ctx context.Context, source, dir string) (Report, error) {
	report, err := refresh(ctx, source, dir, (*collector).registry)
	if err != nil {
		return report, fmt.Errorf("sync the registry: %w", err)
	}
	return report, nil
}

// SyncKaiSign is [Sync] for KaiSign's repository, or for its metadata folder alone.
func SyncKaiSign(ctx context.Context, source, dir string) (Report, error) {
	report, err := refresh(ctx, source, dir, (*collector).kaiSign)
	if err != nil {
		return report, fmt.Errorf("sync KaiSign's descriptors: %w", err)
	}
	return report, nil
}

// refresh keeps files byte for byte, since some attestations hash them as they are.
func refresh(ctx context.Context, source, dir string, keep func(*collector) map[string][]byte) (Report, error) {
	ctx, cancel := context.WithTimeout(ctx, maxSyncTime)
	defer cancel()
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return Report{}, err
	}
	// Fetching under the lock keeps a slow sync from overwriting a later one.
	lock := flock.New(filepath.Join(dir, "sync.lock"))
	if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		return Report{}, fmt.Errorf("wait for any other sync: %w", err)
	}
	defer lock.Close()

	found, err := fetch(ctx, source)
	if err != nil {
		return Report{}, err
	}
	data, err := packCopy(keep(found), time.Now())
	if err != nil {
		return Report{}, err
	}
	fresh, err := unpackCopy(data)
	if err != nil {
		return Report{}, err
	}
	library, problems := metadata.LoadLibrary(fresh)
	if library.Len() == 0 {
		return Report{Problems: problems}, errors.New("the source holds no usable descriptor")
	}
	signatures, unverified := auditor.Load(fresh, ".")
	report := Report{
		Descriptors: library.Len(),
		Signatures:  len(signatures),
		Problems:    append(problems, unverified...),
		SyncedAt:    fresh.SyncedAt,
	}
	return report, replace(filepath.Join(dir, copyName), data)
}

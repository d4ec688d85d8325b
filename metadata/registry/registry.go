// Package registry keeps a local copy of the public ERC-7730 registry, or of the
// descriptors that KaiSign publishes.
//
// A copy is one zip file, replaced by a rename. A reader therefore sees the
// whole of one sync, and a failure or a crash leaves the last good copy. Nothing
// of a source is ever unpacked onto the disk. Errors never hold a source's URL,
// which may hold a secret.
package registry

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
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

// Copy is the registry as of one sync. Later syncs do not change it.
type Copy struct {
	fs.FS
	SyncedAt time.Time
}

// Open returns the copy in dir. Before the first sync its error is [fs.ErrNotExist].
func Open(dir string) (*Copy, error) {
	data, err := os.ReadFile(filepath.Join(dir, copyName))
	if err != nil {
		return nil, fmt.Errorf("open the registry's copy: %w", err)
	}
	c, err := unpackCopy(data)
	if err != nil {
		return nil, fmt.Errorf("the registry's copy in %s is damaged: %w; sync it again", dir, err)
	}
	return c, nil
}

// Stat describes the file of the copy in dir, which every sync replaces.
func Stat(dir string) (fs.FileInfo, error) { return os.Stat(filepath.Join(dir, copyName)) }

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
	return Report{library.Len(), len(signatures), append(problems, unverified...), fresh.SyncedAt}, replace(filepath.Join(dir, copyName), data)
}

func packCopy(files map[string][]byte, now time.Time) ([]byte, error) {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		file, err := archive.Create(name)
		if err == nil {
			_, err = file.Write(files[name])
		}
		if err != nil {
			return nil, err
		}
	}
	err := errors.Join(archive.SetComment(now.UTC().Format(time.RFC3339Nano)), archive.Close())
	return out.Bytes(), err
}

func unpackCopy(data []byte) (*Copy, error) {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, err
	}
	syncedAt, err := time.Parse(time.RFC3339Nano, archive.Comment)
	return &Copy{archive, syncedAt}, err
}

// replace writes a file all at once. The caller holds the lock, so the draft
// can have a fixed name, and one left by a crash is simply overwritten.
func replace(path string, data []byte) error {
	draft, err := os.Create(path + ".new")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.Write(data)
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}

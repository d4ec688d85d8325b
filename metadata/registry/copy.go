package registry

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"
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
	synced, err := unpackCopy(data)
	if err != nil {
		return nil, fmt.Errorf("the registry's copy in %s is damaged: %w; sync it again", dir, err)
	}
	return synced, nil
}

// Stat describes the file of the copy in dir, which every sync replaces.
func Stat(dir string) (fs.FileInfo, error) { return os.Stat(filepath.Join(dir, copyName)) }

func packCopy(files map[string][]byte, now time.Time) ([]byte, error) {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		file, err := archive.Create(name)
		if err != nil {
			return nil, err
		}
		_, err = file.Write(files[name])
		if err != nil {
			return nil, err
		}
	}
	// The archive's comment holds the time of the sync.
	if err := archive.SetComment(now.UTC().Format(time.RFC3339Nano)); err != nil {
		return nil, err
	}
	err := archive.Close()
	return out.Bytes(), err
}

func unpackCopy(data []byte) (*Copy, error) {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, err
	}
	syncedAt, err := time.Parse(time.RFC3339Nano, archive.Comment)
	return &Copy{FS: archive, SyncedAt: syncedAt}, err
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

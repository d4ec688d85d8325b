package bus

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

// minReopenInterval keeps a fault that reopening does not cure from cutting subscribers off all the time.
const minReopenInterval = 3 * time.Second

// streamFolder is where the embedded server keeps the public streams. After one failed write, as on a full disk, a
// stream takes no more until it is opened again. A cluster has no folder of ours, and a nil one does nothing.
type streamFolder struct {
	dir     string
	account *server.Account

	mu         sync.Mutex
	reopenedAt time.Time
}

// markerPath names a file of our own, whose absence shows that the folder was deleted.
// The server would not notice: it goes on writing to files that are gone.
func (f *streamFolder) markerPath() string { return filepath.Join(f.dir, "in-use") }

func (f *streamFolder) writeMarker() error { return os.WriteFile(f.markerPath(), nil, 0o600) }

func (f *streamFolder) isIntact() bool {
	if f == nil {
		return true
	}
	_, err := os.Stat(f.markerPath())
	return err == nil
}

// reopen reads the streams and their consumers from disk again, unless that was done after since.
func (f *streamFolder) reopen(since time.Time) error {
	if f == nil {
		return nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.reopenedAt.After(since) || time.Since(f.reopenedAt) < minReopenInterval {
		return nil
	}
	// On a disk that is still full, the server could not take up what it has.
	if err := f.checkWritable(); err != nil {
		return fmt.Errorf("the NATS folder cannot be written: %w", err)
	}
	// The error is ignored because JetStream is off already if the last attempt failed.
	_ = f.account.DisableJetStream()
	markerErr := f.writeMarker()
	enableErr := f.account.EnableJetStream(nil, nil)
	f.reopenedAt = time.Now()
	return errors.Join(markerErr, enableErr)
}

// checkWritable makes the folder if it is gone, and tries whether it has room for 1 MiB.
func (f *streamFolder) checkWritable() error {
	probe := filepath.Join(f.dir, "probe")
	makeErr := os.MkdirAll(f.dir, 0o700)
	writeErr := os.WriteFile(probe, make([]byte, 1<<20), 0o600)
	removeErr := os.RemoveAll(probe)
	return errors.Join(makeErr, writeErr, removeErr)
}

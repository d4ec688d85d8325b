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

// reopenGap keeps a fault that reopening does not cure from cutting subscribers off all the time.
const reopenGap = 3 * time.Second

// folder is where the embedded server keeps the public streams. After one failed write, as on a full disk, a
// stream takes no more until it is opened again. A cluster has no folder of ours, and a nil one does nothing.
type folder struct {
	dir     string
	account *server.Account

	mu         sync.Mutex
	reopenedAt time.Time
}

// The server goes on writing to files that were deleted, so a file of our own shows that they were.
func (f *folder) marker() string { return filepath.Join(f.dir, "in-use") }

func (f *folder) mark() error { return os.WriteFile(f.marker(), nil, 0o600) }

func (f *folder) intact() error {
	if f == nil {
		return nil
	}
	_, err := os.Stat(f.marker())
	return err
}

// reopen reads the streams and their consumers from disk again, unless that was done after since.
func (f *folder) reopen(since time.Time) error {
	if f == nil {
		return nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.reopenedAt.After(since) || time.Since(f.reopenedAt) < reopenGap {
		return nil
	}
	// On a disk that is still full, the server could not take up what it has.
	probe := filepath.Join(f.dir, "probe")
	if err := errors.Join(os.MkdirAll(f.dir, 0o700), os.WriteFile(probe, make([]byte, 1<<20), 0o600), os.RemoveAll(probe)); err != nil {
		return fmt.Errorf("the NATS folder cannot be written: %w", err)
	}
	_ = f.account.DisableJetStream() // it is off already if the last attempt failed
	err := errors.Join(f.mark(), f.account.EnableJetStream(nil, nil))
	f.reopenedAt = time.Now()
	return err
}

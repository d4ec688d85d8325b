//go:build linux

package faults

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

// TestFullDisk gives the home a small file system of its own, and fills it.
func TestFullDisk(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	if err := unix.Mount("tmpfs", dir, "tmpfs", 0, "size=128m,mode=0700"); err != nil {
		t.Skipf("mounting a tmpfs is not permitted here (%v); TestFileSizeLimit stands in", err)
	}
	t.Cleanup(func() { gt.Must(t, unix.Unmount(dir, unix.MNT_DETACH)) })
	r := loaded(t, dir, "")
	filler := filepath.Join(dir, "filler")
	fill := func() {
		file, err := os.Create(filler)
		gt.Must(t, err)
		defer file.Close()
		block := make([]byte, 1<<20)
		for err == nil {
			_, err = file.Write(block)
		}
		if !errors.Is(err, unix.ENOSPC) {
			t.Fatal(err)
		}
		r.refusesFor("disk is nearly full")
	}

	r.idleConsumers("_INBOX.nobody")
	fill()
	gt.Must(t, os.Remove(filler))
	r.check("a full disk", time.Now())
	r.keepsConsumers()

	fill()
	r.kill()
	// The daemon need not start on a full disk, but trying must harm nothing.
	r.launch().starts()
	r.last.kill()
	gt.Must(t, os.Remove(filler))
	freed := time.Now()
	r.start()
	r.check("kill -9, and a start, on a full disk", freed)
	r.keepsConsumers()
}

// TestFileSizeLimit fails every write past a file's first page, which needs no privilege.
func TestFileSizeLimit(t *testing.T) {
	t.Parallel()
	r := loaded(t, t.TempDir(), "")
	var usual unix.Rlimit
	gt.Must(t, unix.Getrlimit(unix.RLIMIT_FSIZE, &usual))
	// The fault strikes at a moment that the seed picks.
	time.Sleep(upTo(r.random, time.Second))
	gt.Must(t, unix.Prlimit(r.last.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 4096, Max: usual.Max}, nil))
	r.refusesFor("file too large")
	gt.Must(t, unix.Prlimit(r.last.Process.Pid, unix.RLIMIT_FSIZE, &usual, nil))
	r.check("a limit on file size", time.Now())
}

// refusesFor wants callers to be told the cause, and the daemon to say that it is not ready.
func (r *rig) refusesFor(cause string) {
	r.Helper()
	r.until(time.Now(), "a refusal that says "+cause, func() error {
		_, err := r.ask(r.Context(), r.overHTTP, r.newNote(good), harmless)
		return says(err, cause)
	})
	r.until(time.Now(), "/readyz to fail", func() error {
		_, err := read[any](r, "/readyz", nil)
		return says(err, "503")
	})
	r.endure()
}

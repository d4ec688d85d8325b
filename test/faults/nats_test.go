//go:build linux

package faults

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

// The embedded server restarts only with the daemon.
func TestNATS(t *testing.T) {
	t.Parallel()
	r := loaded(t, t.TempDir(), "")
	r.idleConsumers("_INBOX.nobody")
	r.endure()
	r.last.stop(t)
	stopped := time.Now()
	r.start()
	r.check("a restart of NATS", stopped)
	r.keepsConsumers()

	r.last.stop(t)
	gt.Must(t, os.RemoveAll(r.home.NATSDir()))
	stopped = time.Now()
	r.start()
	r.check("a start without the NATS folder", stopped)

	r.until(time.Now(), "the folder to go", func() error { return os.RemoveAll(r.home.NATSDir()) })
	lost := time.Now()
	r.until(lost, "the streams to be on disk again", func() error {
		_, err := os.Stat(filepath.Join(r.home.NATSDir(), "jetstream/events/streams/VERDICTS/meta.inf"))
		return err
	})
	r.check("losing the NATS folder while running", lost)

	r.kill()
	stopped = time.Now()
	r.start()
	r.check("kill -9 after losing the NATS folder", stopped)
}

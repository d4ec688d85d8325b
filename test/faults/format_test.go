//go:build linux

package faults

import (
	"bytes"
	"errors"
	"os"
	"strconv"
	"testing"

	bolt "go.etcd.io/bbolt"

	"github.com/clearwatch/clearwatch/store"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

func TestANewerStoreIsLeftAlone(t *testing.T) {
	t.Parallel()
	r := newRig(t, t.TempDir(), "")
	r.start()
	r.last.stop(t)
	db, err := bolt.Open(r.home.StorePath(), 0o600, nil)
	gt.Must(t, err)
	gt.Must(t, errors.Join(db.Update(func(tx *bolt.Tx) error {
		newer := []byte(strconv.Itoa(store.Format + 1))
		// A later layout may lack a bucket that this one would add.
		return errors.Join(tx.Bucket([]byte("meta")).Put([]byte("format"), newer), tx.DeleteBucket([]byte("tasks")))
	}), db.Close()))
	before, err := os.ReadFile(r.home.StorePath())
	gt.Must(t, err)

	for _, args := range [][]string{{"run"}, {"audit"}, {"verdicts"}, {"check", string(gt.JSON(t, harmless))}} {
		if output, err := program(r.home, args...).CombinedOutput(); err == nil || !bytes.Contains(output, []byte("upgrade clearwatch")) {
			t.Errorf("%s: %v: %s", args[0], err, output)
		}
		if after, err := os.ReadFile(r.home.StorePath()); err != nil || !bytes.Equal(before, after) {
			t.Fatalf("%s changed the store: %v", args[0], err)
		}
	}
}

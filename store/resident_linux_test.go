package store

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"

	bolt "go.etcd.io/bbolt"
)

func TestWhatWasReadDoesNotStayResident(t *testing.T) {
	path := filepath.Join(t.TempDir(), "large.db")
	s, err := Open(path, "did:key:test")
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	s.db.NoSync = true
	residentKiB := func() int {
		maps, _ := os.ReadFile("/proc/self/smaps")
		n, _ := strconv.Atoi(string(regexp.MustCompile(regexp.QuoteMeta(path) + `(?s).*?Rss:\s+(\d+)`).FindSubmatch(maps)[1]))
		return n
	}
	const size = 32 << 20
	key := []byte("large")
	text := ""
	err = s.Update(func(tx Tx) error { return tx.bolt.Bucket(metaBucket).Put(key, make([]byte, size)) })
	_ = s.db.View(func(tx *bolt.Tx) error {
		text = string(tx.Bucket(metaBucket).Get(key))
		return nil
	})
	if err != nil || len(text) != size || residentKiB() < size>>10 {
		t.Fatalf("%d KiB are resident after reading %d bytes: %v", residentKiB(), len(text), err)
	}
	for range releasePagesEvery {
		if err := s.Update(func(Tx) error { return nil }); err != nil {
			t.Fatal(err)
		}
	}
	if residentKiB() > size>>11 {
		t.Errorf("%d KiB are still resident", residentKiB())
	}
}
